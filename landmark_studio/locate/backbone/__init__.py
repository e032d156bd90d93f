"""Landmarks from the features of a pretrained network, for objects that turn, bend or hide.

`network` turns one of the `views` of an image into tokens, which `cache` keeps. The `locator`
scores them (`scorer`) and chooses a shape (`limbs`). `solver` takes that to the last pixel
(`refinement`) and adds the `confidence`. `finder` looks for objects by a `scan`. `training` learns
all of it, from the views that `teaching` lays on the labels.
"""
