"""The built-in formats, with one module or folder for each."""
