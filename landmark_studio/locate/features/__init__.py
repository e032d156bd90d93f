"""What templates see of an image."""
