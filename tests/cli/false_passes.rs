//! Passes and reports that would prove nothing.
