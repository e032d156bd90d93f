"""Letting the journal follow a label file, an image or a landmark that was given another name.

Each is followed only on evidence, such as an image's content or a record's coordinates. Edits
that cannot follow are stranded: see `workspace.stranded`. `reopening` does all this for a data
set that is open while its files change.
"""
