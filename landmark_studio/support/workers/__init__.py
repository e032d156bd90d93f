"""Worker processes, for the window's background jobs and for work on all cores.

A worker is a new Python interpreter that takes tasks through its standard input and replies
through its standard output. `parent` starts and drives one, `child` is the code that runs inside
it, and `messages` is what they say to each other.

The input pipe closes when the parent stops the worker or dies, however it dies, and the worker
then ends. Workers that it started lose their own pipes with it, so none is left behind.

Unlike `multiprocessing`, this does not run the user's script again, and can send closures.
"""
