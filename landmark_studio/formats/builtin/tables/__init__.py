"""Delimited tables, with a row for each point or for each instance."""
