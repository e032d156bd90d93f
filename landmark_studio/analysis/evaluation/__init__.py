"""Measuring how far a model's points lie from the labels, and tuning its settings."""
