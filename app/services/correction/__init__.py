"""Drafts, versions of corrections, and final masks."""
