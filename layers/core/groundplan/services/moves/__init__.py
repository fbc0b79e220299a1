"""Moving a resource and its subtree to other parents."""
