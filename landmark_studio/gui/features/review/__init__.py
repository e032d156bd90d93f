"""Going through the labels that the audit suspects."""
