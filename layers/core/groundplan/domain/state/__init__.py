"""What a state file holds."""
