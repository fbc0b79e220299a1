"""A resource's state file."""
