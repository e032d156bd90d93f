"""The schemes of OpenPose and MPII, whose files give only the order of the joints."""

from dataclasses import replace
from itertools import pairwise

from landmark_studio.labels import Scheme


def _body(title: str, joints: str, limbs: list[list[int]]) -> Scheme:
    """Build a scheme from names that are parted by spaces, and the joints along each limb."""
    edges = tuple(edge for limb in limbs for edge in pairwise(limb))
    return replace(Scheme.named(joints.split()), title=title, edges=edges)


_ARMS = "right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist"
_LEGS = "right_hip right_knee right_ankle left_hip left_knee left_ankle"
_HEAD = "right_eye left_eye right_ear left_ear"
_FEET = "left_big_toe left_small_toe left_heel right_big_toe right_small_toe right_heel"
_UPPER_LIMBS = [[0, 1], [1, 2, 3, 4], [1, 5, 6, 7]]

OPENPOSE_BODIES = {
    25: _body(
        "OpenPose BODY_25",
        f"nose neck {_ARMS} mid_hip {_LEGS} {_HEAD} {_FEET}",
        [
            *_UPPER_LIMBS,
            [1, 8, 9, 10, 11, 22, 23],
            [8, 12, 13, 14, 19, 20],
            [11, 24],
            [14, 21],
            [17, 15, 0, 16, 18],
        ],
    ),
    18: _body(
        "OpenPose COCO",
        f"nose neck {_ARMS} {_LEGS} {_HEAD}",
        [*_UPPER_LIMBS, [1, 8, 9, 10], [1, 11, 12, 13], [16, 14, 0, 15, 17]],
    ),
    15: _body(
        "OpenPose MPI",
        f"head neck {_ARMS} {_LEGS} chest",
        [*_UPPER_LIMBS, [1, 14, 8, 9, 10], [14, 11, 12, 13]],
    ),
}
"""OpenPose's body models, by their number of joints."""

MPII_BODY = _body(
    "MPII",
    "right_ankle right_knee right_hip left_hip left_knee left_ankle pelvis thorax upper_neck "
    "head_top right_wrist right_elbow right_shoulder left_shoulder left_elbow left_wrist",
    [[0, 1, 2, 6, 3, 4, 5], [6, 7, 8, 9], [10, 11, 12, 7, 13, 14, 15]],
)
