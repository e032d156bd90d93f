"""Questions about a whole data set: how good a model is on it, and which labels are wrong."""
