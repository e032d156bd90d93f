"""Saving, restoring and exporting, and the questions about which labels to open."""
