"""Widgets, colours and commands that know nothing of a data set."""
