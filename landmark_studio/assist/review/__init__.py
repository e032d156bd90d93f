"""Reviewing the labels that an audit suspects.

`suspects` runs the audit on an open set, and `reviewable` leaves only the fixes that can be saved.
`stored_audit` caches the result for as long as its `seals` hold, and `ranking` goes on below its
threshold. `fixes` says what a proposal does to a label. `decisions` and `unlabelled_objects` keep
what the user made of each.
"""
