"""Landmarks from the features of a pretrained network, for objects that turn, bend or hide."""
