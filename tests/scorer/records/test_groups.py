import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from scorer.records.groups import Groups, standing_within

rows = st.lists(st.tuples(st.integers(0, 3), st.sampled_from([np.nan, -1.0, 0.0, 2.5])), max_size=12)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(rows)
def test_groups_agree_with_pandas(rows):
    numbers, values = np.array([row[0] for row in rows], int), np.array([row[1] for row in rows], float)
    theirs, ours = pd.Series(values).groupby(numbers), Groups(numbers, 5)
    for how in ("mean", "min", "max", "last"):
        np.testing.assert_allclose(getattr(ours, how)(values), theirs.agg(how).reindex(range(5)))
    np.testing.assert_allclose(ours.sum(values), theirs.sum(min_count=1).reindex(range(5)))
    np.testing.assert_allclose(
        standing_within(numbers, values), (theirs.rank() - 0.5) / theirs.transform("count")
    )
