from itertools import combinations

from landmark_studio.labels import builtin_schemes


def test_only_the_starter_shares_counted_names_with_another_scheme():
    """Schemes are matched by name, and one set's third jaw point is not another's."""
    schemes = builtin_schemes()
    for first, second in combinations(sorted(schemes.keys() - {"starter-face"}), 2):
        common = set(schemes[first].names) & set(schemes[second].names)
        assert not [name for name in common if name[-1].isdigit()], (first, second)
    assert set(schemes["starter-face"].names) <= set(schemes["facelab-189"].names)
