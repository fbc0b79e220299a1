"""Where prices come from: the Price List API on AWS, and a small table in local mode."""
