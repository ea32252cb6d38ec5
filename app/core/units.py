"""Factors between the units that files hold and those that people read."""

MM3_PER_ML = 1000
