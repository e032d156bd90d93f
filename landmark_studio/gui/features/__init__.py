"""The features of the window. Each keeps its commands, panels and layers in one folder."""
