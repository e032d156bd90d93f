"""Labelling a set from nothing, with a model that learns meanwhile."""
