"""Finding the objects in an image, before their landmarks are located."""
