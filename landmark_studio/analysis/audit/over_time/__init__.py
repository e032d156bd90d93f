"""Faults that show only along a video.

`paths` follows each object from frame to frame, `excursions` finds points that leave its path and
return, and `suspects` reports those and the places where it changes its name. `steady` tells
the frames that need no search for other objects.
"""
