"""Choosing, starting and saving the model."""
