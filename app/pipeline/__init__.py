"""A case's stages, as plain functions that any worker can run."""
