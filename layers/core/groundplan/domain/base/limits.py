"""Groundplan's stated limits."""

MB = 1024 * 1024

SOURCE_BYTES = 250 * MB
SOURCE_FILES = 100_000
SPEC_BYTES = 8 * MB
STATE_BYTES = 100 * MB
OBJECTS = 10_000
VARIABLES_BYTES = 1 * MB
OUTPUTS_BYTES = 2 * MB
BODY_BYTES = 2 * MB
REPLY_BYTES = 4 * MB  # Lambda allows 6 MB, after the body has been quoted once more.
NESTING = 64
# In one YAML document.
ALIASED_VALUES = 250_000
BODY_FIELDS = 20_000
APPLY_SECONDS = 8 * 3600
PAGE = 100

# In a file of resources.
ENTRIES = 5000
FORECAST_MEMBERS = 500
BLUEPRINT_CHARACTERS = 200_000
UPLOADED_BODY_BYTES = 16 * MB
UPLOADED_BODY_FIELDS = 250_000

# Each of these costs items whenever a resource is written.
LABELS = 20
PARENTS = 5
ANCESTORS = 20
INTEGRATIONS = 8
# The resources that one refers to, besides its ancestors.
SOURCES = 30
UNIQUE_VARIABLES = 8
README_CHARACTERS = 200_000

# In characters, of a resource.
NAME = 128
PATH = (ANCESTORS + 1) * (NAME + 1)
PATHS_IN_A_REQUEST = 100
