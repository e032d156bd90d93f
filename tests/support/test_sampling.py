import numpy as np
import pytest

from landmark_studio.support.sampling import even_sample

MOST = 2000


@pytest.mark.parametrize("count", [1999, 2000, 2001, 3999, 4000, 100_000])
def test_a_long_list_is_spread_over_as_many_items_as_are_allowed(count):
    chosen = even_sample(range(count), MOST)
    assert len(set(chosen)) == min(count, MOST)
    assert np.ptp(np.diff([*chosen, count])) <= 1


def test_another_shift_spreads_over_other_items():
    seen = {item for shift in range(4) for item in even_sample(range(10), 3, shift)}
    assert seen == set(range(10))
