"""One folder's labels in a DeepLabCut project: a CSV and its HDF5 twin, which must agree."""

from pathlib import Path

from landmark_studio.formats.builtin.dlc.files import is_project_table
from landmark_studio.formats.builtin.dlc.grid import CoordinateGrid, refuse_video_predictions
from landmark_studio.formats.builtin.dlc.hdf import hdf_data, read_grid
from landmark_studio.formats.builtin.dlc.table import DlcTable
from landmark_studio.formats.syntax.text import Text, encoded
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_SET_FILE_BYTES


class TwinFiles:
    """The two files that hold the same labels. People read the CSV, and training the HDF5.

    Either may be absent. Edits are made to `table`, and a save derives the HDF5 file from it.
    `preferred` is the suffix of the file that counts where they disagree, if the user chose one.
    For a folder that has neither file yet, give the empty `table` to begin with.
    """

    def __init__(
        self, csv: Path, preferred: str | None = None, table: DlcTable | None = None
    ) -> None:
        self.csv = csv
        self.hdf = csv.with_suffix(".h5")
        self.disagreement: str | None = None
        self._preferred = preferred
        self._hdf_grid: CoordinateGrid | None = None
        self.table = table or self._read()

    def _read(self) -> DlcTable:
        if self.hdf.exists():
            try:
                self._hdf_grid = read_grid(self.hdf)
            except StudioError as error:
                if self._preferred == ".h5" or not self.csv.exists():
                    raise
                self.disagreement = str(error)
        if self._hdf_grid and not self.csv.exists():
            refuse_video_predictions(self.hdf, self._hdf_grid.rows[:1], self._hdf_grid.columns)
            return DlcTable.of(self.csv, self._hdf_grid)
        table = DlcTable(Text.read(self.csv, MAX_SET_FILE_BYTES))
        if self._hdf_grid:
            image = table.grid.first_difference(self._hdf_grid)
            if image:
                self.disagreement = f"{self.csv}: differs from its HDF5 twin, first at {image}"
                if self._preferred == ".h5":
                    return DlcTable.of(self.csv, self._hdf_grid)
        return table

    def problem(self) -> str | None:
        """Return a sentence for the user if the two files disagree."""
        if not self.disagreement:
            return None
        if self._preferred:
            advice = f"a save keeps the {self._preferred} and rewrites the other"
        else:
            advice = "to save, open the one of the two files that is right"
        return f"{self.disagreement}; {advice}."

    @property
    def files(self) -> list[Path]:
        """The files that a save writes. A table of Lightning Pose, say, has no twin."""
        has_twin = is_project_table(self.csv) or self.hdf.exists()
        return [self.csv, self.hdf] if has_twin else [self.csv]

    def new_contents(self, text: Text, keep_order: bool = True) -> dict[Path, bytes | None]:
        """Return the files as they are once the table has this text."""
        if self.disagreement and not self._preferred:
            raise StudioError(self.problem())
        files: dict[Path, bytes | None] = {self.csv: encoded(text.string, text.encoding)}
        if self.hdf in self.files:
            files[self.hdf] = hdf_data(self.hdf, DlcTable(text).grid, self._hdf_grid, keep_order)
        return files
