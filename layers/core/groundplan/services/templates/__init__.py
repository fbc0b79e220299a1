"""Templates, their versions, and the import of a version."""
