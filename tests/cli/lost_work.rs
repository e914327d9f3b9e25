//! No command without `--force` destroys bytes that exist nowhere else.
