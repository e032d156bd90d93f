"""Getting the pretrained features."""

from pathlib import Path

from landmark_studio.locate.backbone import weights
from landmark_studio.support.progress import Progress, silent


def download(source: str | Path | None = None, *, progress: Progress = silent) -> Path:
    """Get the pretrained features (DINOv2, 88 MB), which help with objects that bend or turn.

    They are kept in the user's data directory, and training uses them from then on where they
    help. If they are there already, they are checked and kept.

    Args:
        source: A copy of `model.safetensors` from huggingface.co/facebook/dinov2-small, or a
            folder that has it, such as a Git clone or a hub cache. Without one it is downloaded.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The path of the stored file.
    """
    return weights.download(progress, None if source is None else Path(source).expanduser())
