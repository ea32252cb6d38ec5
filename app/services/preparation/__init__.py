"""Noticing changed files, and running the stages that they need."""
