import pytest

from landmark_studio.labels import builtin_schemes
from landmark_studio.labels.scheme_text import parse_scheme, scheme_text
from landmark_studio.support.errors import StudioError


def test_chains_become_edges_and_sides_pair_up():
    scheme = parse_scheme(
        " snout\n\nleft_ear\nright_ear\na\nb", "left_ear, snout,right_ear\n", "a, b"
    )
    assert scheme.names == ("snout", "left_ear", "right_ear", "a", "b")
    assert scheme.edges == ((1, 0), (0, 2))
    assert scheme.mirror == ((3, 4), (1, 2))


def test_a_count_gives_numbered_points():
    scheme = parse_scheme("12", "0, 1, 11", "")
    assert (scheme.names[1], len(scheme), scheme.edges) == ("01", 12, ((0, 1), (1, 11)))


@pytest.mark.parametrize("scheme", builtin_schemes().values(), ids=builtin_schemes())
def test_a_scheme_reads_back_from_its_text(scheme):
    again = parse_scheme(*scheme_text(scheme))
    assert (again.names, again.edges, again.mirror) == (scheme.names, scheme.edges, scheme.mirror)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (("one", "", ""), "Give 2 to"),
        (("a\nb\na", "", ""), "both named 'a'"),
        (("a\nb", "a, c", ""), "Edges: there is no landmark 'c'"),
        (("a\nb\nc", "", "a, b, c"), "needs two names"),
        (("a\nb\nc", "", "a, b\nb, c"), "'b' is in there twice"),
    ],
)
def test_a_mistake_is_named(texts, cause):
    with pytest.raises(StudioError, match=cause):
        parse_scheme(*texts)
