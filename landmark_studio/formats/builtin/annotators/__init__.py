"""The files of general annotation tools: Label Studio, VIA, ImageJ and 3D Slicer."""
