"""An open data set: journal, undo, saving and background jobs."""
