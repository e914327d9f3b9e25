//! A patch lands only where its author meant it.
