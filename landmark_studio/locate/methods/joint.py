"""The joint method, which is the default."""

from landmark_studio.locate.pipeline import Method, Run

DECLARED = (Method("joint", "Joint", Run.joint, "#ffffff", "plus"),)
