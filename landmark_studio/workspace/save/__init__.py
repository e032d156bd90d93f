"""Writing edits into the label files, and taking a save back."""
