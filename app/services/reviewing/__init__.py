"""Verdicts, their history, and sharing the work."""
