"""Words, errors, limits, and the records that all layers share."""
