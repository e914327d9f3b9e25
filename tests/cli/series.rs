//! The order of the series, and commands that keep its inputs loadable.
