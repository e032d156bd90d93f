"""Landmark Studio: find, check and correct landmarks."""
