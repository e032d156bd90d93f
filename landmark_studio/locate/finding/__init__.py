"""Finding the objects in an image, before their landmarks are located.

`finder` combines two ways to do so: OpenCV's face `cascade`, and a `template` of the whole object
that is learned from the labels. `training` learns the template, and finds out whether the cascade
suits the labels.
"""
