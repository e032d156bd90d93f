"""The commands as Python functions, which the command line, the window and scripts all call.

There is one module for each, and the functions and their result types are exported from the top
of the package. They have these rules in common:

- The path of a data set is that of a folder, a label file or one image. An open `Workspace` in
  its place keeps the options that it was opened with.
- An output never overwrites a file of the data set. It replaces other files, unless they are this
  program's own untouched output, only with `force=True`, and otherwise raises `WouldReplace`.
- A failure that the user can act on raises `StudioError`.
"""
