"""A file of resources as a batch. A blueprint's instance and a promotion become such a file too."""
