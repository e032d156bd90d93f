"""The View menu and the layer switches."""
