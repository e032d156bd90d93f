import cv2
import numpy as np
from drawn import Drawn

from landmark_studio.analysis import duplicates
from landmark_studio.analysis.duplicates import IDENTICAL, near_duplicates, similar_pairs
from landmark_studio.labels import Sample
from landmark_studio.support.errors import StudioError


def picture(seed):
    noise = np.random.default_rng(seed).integers(0, 256, (12, 12), np.uint8)
    return cv2.resize(noise, (120, 90), interpolation=cv2.INTER_CUBIC)


def pairs_of(*pictures):
    return near_duplicates([Sample(str(n), Drawn(p.copy)) for n, p in enumerate(pictures)])


def test_copies_are_paired_whatever_their_size_depth_and_brightness():
    deep = cv2.resize(np.dstack([picture(1)] * 3), (300, 225)).astype(np.uint16) * 100 + 900
    pairs = pairs_of(picture(0), picture(1), picture(2), deep, picture(0))
    assert [pair[:2] for pair in pairs] == [(0, 4), (1, 3)]
    assert pairs[0].similarity >= IDENTICAL


def test_blank_and_unreadable_images_are_like_nothing():
    def broken():
        raise StudioError("broken")

    assert pairs_of(*[np.full((9, 9), 200, np.uint8)] * 2) == []
    assert near_duplicates([Sample("a", Drawn(broken)), Sample("b", Drawn(broken))]) == []
    assert near_duplicates([]) == []


def test_a_set_of_many_leaves_yields_nearly_all_planted_pairs(monkeypatch):
    monkeypatch.setattr(duplicates, "_LEAF_SIZE", 64)
    random = np.random.default_rng(0)
    vectors = random.normal(size=(2000, 256)).astype(np.float32)
    vectors[1000:1200] = vectors[:200] + 0.3 * vectors[1000:1200]
    found = similar_pairs(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    assert {pair[:2] for pair in found} <= {(n, n + 1000) for n in range(200)}
    assert len(found) >= 198
