"""How a model helps with an open data set.

This package trains and caches the window's models, chooses the one that serves an image, suggests
what to label next, and keeps track of the review of suspect labels. It uses no Qt.
"""
