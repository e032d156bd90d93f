"""The landmarker."""
