"""The XML formats of CVAT and dlib."""
