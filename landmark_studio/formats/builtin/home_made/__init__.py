"""Files that follow no tool: plain coordinates, and JSON of any shape."""
