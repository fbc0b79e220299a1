"""Publishing blueprints, and turning an order into a file of resources."""
