"""Which of the label sources in a folder is opened."""
