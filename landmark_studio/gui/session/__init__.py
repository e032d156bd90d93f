"""The state of one open data set, which all widgets listen to."""
