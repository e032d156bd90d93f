"""Writing files outside the data set without destroying what is there."""
