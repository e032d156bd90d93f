"""Questions about a whole data set: how good is a model, which labels are wrong."""
