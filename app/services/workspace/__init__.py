"""Opening a study's state, and backing it up, restoring it and moving it."""
