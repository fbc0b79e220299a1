"""Starting runs, deciding on them, and taking their results."""
