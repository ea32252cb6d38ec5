"""A scan against the standard brain: registration, and what looks abnormal."""
