//! Each hint works as printed, and touches only what the report showed.
