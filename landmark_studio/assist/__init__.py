"""The model's help with an open data set: training, proposals and the review of suspects."""
