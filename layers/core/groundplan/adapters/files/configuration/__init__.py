"""Files that describe a platform's configuration, beside its resources."""
