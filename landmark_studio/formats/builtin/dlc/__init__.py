"""DeepLabCut projects, and the lone tables of Lightning Pose.

`project` finds and opens the files, and `source` edits their records. Each folder of labels has
`twins`: a `table`, and its copy in `hdf`.
"""
