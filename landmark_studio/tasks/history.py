"""The history of corrections as a table."""

import csv
import io
from pathlib import Path

from landmark_studio.formats import OpenOptions
from landmark_studio.formats.syntax.delimited import as_path_text, as_text
from landmark_studio.labels import Author
from landmark_studio.media.listing import absolute, relative_name
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, Openable, opened
from landmark_studio.workspace.outputs.guard import write_output
from landmark_studio.workspace.workspace import ASSUMED

# No column is called x or y, so that the table is never taken for a data set's labels.
HEADER = "time,action,image,instance,index,landmark,old_x,old_y,new_x,new_y,state,source"


def export_history(
    dataset: Openable,
    out: AnyPath,
    *,
    force: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> int:
    """Write a row for each point that was changed, saved or not, and return their number.

    What was undone is left out. Images are named from the table's folder, and times are UTC.
    """
    out, count = absolute(Path(out)), 0
    with opened(dataset, options) as workspace:
        writer = csv.writer(stream := io.StringIO(newline=""), lineterminator="\n")
        writer.writerow(HEADER.split(","))
        for count, each in enumerate(workspace.history(), 1):
            progress("Writing the history", count, 0)
            image = relative_name(workspace.source.image_path(each.image), out.parent)
            writer.writerow(
                [
                    each.time.isoformat(timespec="seconds"),
                    as_text(each.title),
                    as_path_text(image),
                    each.instance,
                    each.index,
                    as_text(workspace.scheme.names[each.index]),
                    *_cells(each.old),
                    *_cells(each.new),
                    each.state.name.lower(),
                    "model" if each.author is Author.ACCEPTED else "user",
                ]
            )
        write_output(
            workspace.source, out, stream.getvalue().encode(errors="surrogateescape"), force
        )
    return count


def _cells(position: tuple[float, float] | None) -> list[float | None]:
    return [None, None] if position is None else [round(value, 6) for value in position]
