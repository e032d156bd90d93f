"""Measuring how far a model's points lie from the labels, and tuning its settings.

`evaluate`, `predictions` and `tune` do the measuring, as a `protocol` describes it. `outcomes`
pairs what was found with the labels, which gives the `Evaluation` of `scores`. It scores by a
`measure`, with the help of `metrics` and `bootstrap`. `figures` and `benchmark_tables` turn it
into tables and charts, `tables` lists those, and `report` makes a page of them.
`diagnosis` serves the debugger, and `failures` counts the failed points by cause.
"""
