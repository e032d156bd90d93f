"""Video as a source of images. Frame n is always the nth frame of a sequential decode.

`container` opens a file, `length` counts its frames, `index` numbers them, and `decoder` goes to
any. `clip` keeps what was decoded, and `frame` is the reference that the rest of the program holds.
`names` says how a data set lists a frame, and `search` finds the videos that a label file names.
"""
