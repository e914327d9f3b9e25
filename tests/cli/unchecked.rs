//! What was not checked is named, and a narrowed check misses nothing in its scope.
