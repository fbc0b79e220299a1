"""The buckets and containers that hold state files."""
