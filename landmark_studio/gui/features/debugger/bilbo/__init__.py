"""The BILBO panel, which shows step by step how outlying points are pulled back into shape."""
