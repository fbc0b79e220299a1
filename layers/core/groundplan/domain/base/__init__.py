"""What every entity is built from: models, errors, ids, records and limits."""
