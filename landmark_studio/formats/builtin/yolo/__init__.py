"""The pose labels of YOLO."""
