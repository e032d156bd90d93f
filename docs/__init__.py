"""The manual. It is installed with the program, so that Help needs no network."""
