"""Writing a draft's edits into the label files, and taking a save back.

`saving.save` leads through the steps. It reads the files again and merges the edits with them,
which gives an `ImageSave` for each image (`image_saves`). Where the edits lead back to an earlier
state, the records get their earlier text (`earlier_text`, `gaps`) and the files their earlier
bytes (`earlier_files`), so that undoing everything gives the original. The format then plans the
files' new contents. Before any file is replaced, the journal is given each file's original and
its change (`originals`, `delta`). Last, `finishing` reads the labels back, and only then do they
count as saved; it also ends a save that a kill cut short. `restoring` puts the originals back.

Opening a data set imports only `outcomes`, so that it does not wait for the rest.
"""
