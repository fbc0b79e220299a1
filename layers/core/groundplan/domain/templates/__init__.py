"""Templates, their versions and their sources."""
