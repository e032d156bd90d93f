"""Image and label files. Coordinates are converted here and nowhere else."""
