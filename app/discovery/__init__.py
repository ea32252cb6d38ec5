"""Folder -> cases and their files."""
