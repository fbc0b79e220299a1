"""Monthly cost estimates: `usage.usage_of` reads a plan, and `estimate.estimate` puts prices to it."""
