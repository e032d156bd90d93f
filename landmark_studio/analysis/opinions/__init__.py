"""Second opinions: other labels of the same images, from a model, a colleague or another day.

An `Opinion` is such labels as they were read (`opinion`). `match_opinion` (`matching`) finds our
image for each of theirs (`images`) and our landmark for each of theirs (`landmarks`), also after
a change of scheme (`history`). The result is a `MatchedOpinion`, which gives its instances as if
they were the open set's. `compare_labels` (`comparison`) pairs those with ours (`pairing`),
and `disagreements` ranks where they differ. `misreading` tells when the differences look like
another origin, and `summary` and `table` report on them. Whole sets are held as arrays (`stack`),
so that comparing them takes less time than reading them.

Nothing here writes a file.
"""
