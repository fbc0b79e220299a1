"""Bootstrap, the doctor and upkeep."""
