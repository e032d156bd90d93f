"""The audit, which finds wrong labels from the data set alone.

`run.audit_stages` is the way in, and `report` has its results. `judge` gives each instance a score,
a reason and a proposal. It weighs the instance's shape (`distribution`, `faults`) and what the
image shows there (`fitting`, `support`). `checks` and `coordinate_frames` find faults of whole
files and sets.

Lengths are mostly in *rulers*: the scheme's reference length, such as the distance between the
eyes, or else the size of the shape.
"""
