"""Creating, editing, reading and deleting resources."""
