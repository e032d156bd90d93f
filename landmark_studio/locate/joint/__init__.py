"""The joint method, which solves for all landmarks at once under a shape prior."""
