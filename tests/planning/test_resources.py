import pytest

from heldout.planning.resources import threads_among


@pytest.mark.parametrize(("datasets", "megabytes", "threads"), [(1, 50, 8), (2, 50, 1), (2, 500, 8)])
def test_beside_other_datasets_only_a_long_fit_waits_for_several_cores(datasets, megabytes, threads):
    assert threads_among(datasets, 8, megabytes) == threads
