"""The joint method, which solves for all landmarks at once under a prior on their shape.

`search` runs it from coarse to fine. On each level, `level` scores the landmarks, and `posterior`
combines the scores with the `shape_prior`. With many labels, a `regression` corrects the result.
`training` and `finishing` learn all that, `calibration` measures its errors, and `variation` keeps
the answers from shrinking to the mean shape. `following` solves again when the user drags a point.
"""
