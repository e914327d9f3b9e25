//! A stopped upgrade, and what ordinary git does to it.
