"""Export and import of a whole platform, with the operator's own access to its table, buckets and key."""
