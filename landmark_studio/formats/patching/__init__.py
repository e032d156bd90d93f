"""The code that all formats share, which reads records and patches edits into them."""
