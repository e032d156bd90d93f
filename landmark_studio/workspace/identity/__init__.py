"""Telling which record of a label file is which instance, after any program may have changed it.

An edit belongs to an instance's key, but a label file holds no keys. So the journal keeps a few
checksums of each record (`fingerprints`), and `recognise` compares them with the file each time
it is read. It pairs records with keys in several passes, from certain to likely (`matching`).
"""

from landmark_studio.workspace.identity.recognising import FIRST_KEY, LabelSnapshot, recognise

__all__ = ["FIRST_KEY", "LabelSnapshot", "recognise"]
