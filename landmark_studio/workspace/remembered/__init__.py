"""What this computer remembers about data sets, in the user's data directory.

`choices` keeps the options that a set was opened with, such as its origin. `output_records` keeps
what this program has exported or written, and `usage` which labels were last picked or worked on.
`moves` finds the choices again when a set turns up in another place.
"""
