"""Showing why a landmark landed where it did."""
