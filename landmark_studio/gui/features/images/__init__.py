"""The list of images, and the commands that go from one image to another."""
