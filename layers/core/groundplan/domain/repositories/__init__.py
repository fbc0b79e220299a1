"""Connected git repositories, their pull requests and their merges."""
