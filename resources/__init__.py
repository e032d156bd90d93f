"""Files of the program: schemes, the starter model, demo portraits."""
