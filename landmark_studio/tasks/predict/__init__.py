"""The `predict` task: finding the landmarks in every image, into a point table.

`task` is the entry point. `predictions` runs the model, `partial_table` writes its rows so that an
interrupted run can go on, and `track_names` then names the tracks after the labelled individuals.
"""
