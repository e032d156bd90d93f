"""Scanners for text, JSON, XML and tables, which keep the position of every value."""
