"""What a label format can hold."""


class Capabilities:
    """Everything that a format declares about what its files can hold.

    A format sets these as class attributes. The defaults describe the simplest format: complete
    shapes of visible, unnamed points. Where the files of one format differ, as a table may or may
    not have a column of states, a source changes its own value while it opens.

    Shared code goes by them to fit each edit to the file and to tell the user what is lost, and
    the conformance tests check each format against them.
    """

    # Points

    holds_missing = False
    """Whether a point can be absent. Also set `blank`, the word to write for its x and y."""

    holds_occluded = False
    """Whether a point can be marked as occluded."""

    holds_names = False
    """Whether the files name the landmarks. If not, they hold only their order."""

    holds_unused_names = True
    """Whether a landmark's name is kept even if no instance has that point."""

    holds_edges = False
    """Whether the files list the edges, and a change of scheme writes them."""

    holds_mirror = False
    """The same for mirror pairs."""

    holds_short_contours = False
    """Whether an instance may have fewer points on a contour, which then ends in missing ones."""

    point_count: int | None = None
    """The number of points in an instance, if the format allows only one number."""

    # Instances

    holds_empty = False
    """Whether an instance can be without any point."""

    holds_tracks = False
    """Whether an instance can say which individual it is."""

    changes_tracks = False
    """Whether a record can become another individual's, of any name. Also write `write_track`.

    If not, such an edit removes the record and adds a new one.
    """

    has_unique_tracks = False
    """Whether an image can have each individual only once, since a record goes by its name."""

    holds_specimens = False
    """Whether an instance has an ID and a scale. Also write `new_specimen` and `write_specimen`."""

    max_instances: int | None = None
    """The most instances that an image can have, if the format limits them."""

    holds_several = False
    """Whether one image's own label file takes further instances. For `FilePerImage` only."""

    numbered = False
    """Whether further instances get files of their own, as in a_1.pts and a_2.pts.

    For `FilePerImage` only. With neither this nor `holds_several`, an image has one instance.
    """

    shares_records = False
    """Whether an instance is only a part of its record, as a hand is of a person's.

    Removing such an instance removes its points, and leaves the record.
    """

    has_firm_ids = False
    """Whether a record keeps its id when other programs save the file, and is not renumbered."""

    has_set_wide_ids = False
    """Whether records of different images must have different ids too."""

    # Images

    holds_frames = False
    """Whether the files can name a frame of a video. If not, an export writes frames as images."""

    # Anything else

    holds_predictions = False
    """Whether the files keep a model's predictions beside the labels. See `Source.predicted`."""

    has_one_file = False
    """Whether one file holds the labels of a whole set."""

    extras = ""
    """What the files may hold besides landmarks, such as "boxes and classes".

    A save keeps it. An export leaves it out, and says so in these words.
    """

    extras_beyond_specimens = ""
    """For a format that `holds_specimens`: its `extras` without the IDs and scales."""

    @property
    def has_file_per_instance(self) -> bool:
        """Whether an instance is a whole file, which comes and goes with it."""
        return False

    @property
    def instance_limit(self) -> int | None:
        """The most instances that an image can have, by all that is declared. None means any."""
        if self.has_file_per_instance and not self.numbered:
            return 1
        return self.max_instances
