"""Writing outputs, such as exports, models and reports, without destroying what is there.

Every output goes through `guard`. It never writes to a file of the open data set (`own_files`),
and asks before it replaces a file that someone would miss (`earlier_outputs`). The originals of
such files go into a journal, from which they can be restored (`replaced`).
"""
