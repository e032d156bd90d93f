"""Writing the points of a table into a data set's own files."""
