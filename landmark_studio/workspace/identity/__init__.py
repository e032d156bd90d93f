"""Which record is which instance."""

from landmark_studio.workspace.identity.matching import FIRST_KEY

__all__ = ["FIRST_KEY"]
