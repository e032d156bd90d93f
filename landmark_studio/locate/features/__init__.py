"""The features that templates see of an image. Each kind implements `interfaces.Features`."""
