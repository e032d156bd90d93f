"""The joint method, which solves for all landmarks at once under a prior on their shape.

`search` runs it from coarse to fine. On each level, `level` scores the landmarks, and `posterior`
combines the scores with the `shape_prior`. `training` learns all that, and `calibration` measures
its errors. `variation` keeps the answers from shrinking towards the mean shape.
`following` solves again when the user drags a point.
"""
