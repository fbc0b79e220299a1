"""The objects that resources manage."""
