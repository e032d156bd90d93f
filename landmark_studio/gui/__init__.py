"""The window. This is the only package that imports Qt.

Each folder imports only from those below it:

    shell      starts the program, and holds the main window with its pages
    features   what the user can do, each with its commands, panels and canvas layers
    canvas     draws an image with its overlays, and turns the mouse into edits
    session    the state of one open data set
    widgets    building blocks that know nothing of a data set
"""
