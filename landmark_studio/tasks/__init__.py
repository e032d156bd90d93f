"""Whole jobs on a data set, as the command line, the window and Python scripts call them."""
