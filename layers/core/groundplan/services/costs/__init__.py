"""Cost estimates."""
