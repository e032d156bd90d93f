"""Choosing the frames of a video that are worth labelling, and writing them as images."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from landmark_studio.assist.frame_choice import doubted_frames, varied_frames
from landmark_studio.assist.model_training import train_models
from landmark_studio.formats.builtin.dlc.files import DATA_FOLDER
from landmark_studio.formats.extracting import frame_files
from landmark_studio.formats.registry import format_named
from landmark_studio.formats.source import OpenOptions
from landmark_studio.locate import Model
from landmark_studio.media.listing import absolute
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.media.video.search import frames_by_video
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace, requested_images
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.outputs.guard import add_frames
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace

DEFAULT_FRAME_COUNT = 20


@dataclass(frozen=True)
class FrameReport:
    """The frames that were chosen."""

    files: Mapping[str, Path]  # by the frame's name, the most useful first
    by_model: bool  # whether they are those that a model doubts most, or else varied ones
    problems: tuple[str, ...]  # such as a video that is cut short


def extract_frames(
    dataset: PathOrWorkspace,
    out: AnyPath,
    count: int = DEFAULT_FRAME_COUNT,
    model: Model | AnyPath | None = None,
    *,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> FrameReport:
    """Write the unlabelled frames that are most worth labelling as PNG files.

    They are varied ones, or if there is a model, those that it doubts most.

    Args:
        dataset: The path of a video, a folder of videos or their labels, or an open `Workspace`.
        out: The folder to add them to; no file is replaced. Several videos get a folder each.
            In a DeepLabCut project's labeled-data, the files are named as DeepLabCut names them.
        count: How many frames to write in all.
        model: A trained model, or the path of its file. By default it is learned from the
            frames that are labelled already, if there are any.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.
    """
    if count < 1:
        raise StudioError(f"The count of frames must be at least 1, not {count}")
    with as_workspace(dataset, options) as workspace:
        source = workspace.source
        images = requested_images(dataset, source)
        videos = frames_by_video(images)
        if not videos:
            raise StudioError(f"{workspace.path}: its images are no frames; name a video")
        source.require_images()
        if model is None:
            model = _learned_model(workspace, progress)
        elif not isinstance(model, Model):
            model = Model.load(Path(model))
        if model is None:
            chosen = varied_frames(workspace, count, images, progress)
        else:
            chosen = doubted_frames(workspace, model, count, images, progress)
        references = {image: source.reference(image) for image in chosen}
        frames = {image: one for image, one in references.items() if isinstance(one, VideoFrame)}
        if not frames:
            raise StudioError(f"{workspace.path}: has no frame without labels")
        paths = _paths(list(frames.values()), absolute(out), has_one_video=len(videos) == 1)
        by_path = {path: frame for frame, path in paths.items()}
        add_frames(source, absolute(out), by_path, progress, workspace.folder)
        files = {image: paths[frame] for image, frame in frames.items()}
        return FrameReport(files, model is not None, tuple(source.problems()))


def _learned_model(workspace: Workspace, progress: Progress) -> Model | None:
    trained = next(train_models(WorkspaceAddress.to(workspace), progress))
    return trained.full if trained else None


def _paths(frames: list[VideoFrame], out: Path, has_one_video: bool) -> dict[VideoFrame, Path]:
    file_name = format_named("dlc" if DATA_FOLDER in out.parts[-2:] else "csv").frame_file_name
    if has_one_video and out.name != DATA_FOLDER:
        return {frame: out / file_name(frame) for frame in frames}
    return frame_files(frames, out, file_name)
