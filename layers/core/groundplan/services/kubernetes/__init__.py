"""The cluster that a resource provisions or deploys into."""
