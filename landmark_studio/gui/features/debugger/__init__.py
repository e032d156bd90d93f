"""The debugger, which shows why the landmarker put a point where it did.

MLLL scores each landmark on its own, BILBO replaces the points that do not fit the learned shape,
and TROLL repeats both on the registered image. The panels draw a trace of those steps.
"""
