"""What all parts of the landmarker use: geometry, images, the mean shape and model files."""
