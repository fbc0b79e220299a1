"""Connected repositories: forecasts for pull requests, and batches for merges."""
