"""Reviewing the suspects: the labels that the audit thinks are wrong."""
