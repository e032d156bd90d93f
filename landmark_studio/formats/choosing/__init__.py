"""Choosing which labels to open where a folder holds several label sources."""
