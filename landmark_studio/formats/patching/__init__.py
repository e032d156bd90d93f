"""The machinery that all formats share: it reads their records and patches edits into them."""
