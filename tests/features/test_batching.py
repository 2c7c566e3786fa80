from hypothesis import given
from hypothesis import strategies as st

from hf_cat.features.batching import tight_batches


@given(st.lists(st.integers(1, 300), max_size=60))
def test_every_row_is_in_one_batch_that_fits(lengths):
    batches = tight_batches(lengths, 768)
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(batch) * max(lengths[i] for i in batch) <= 768 for batch in batches)


def test_short_texts_are_not_padded_to_a_long_one():
    assert tight_batches([10, 60, 10, 11, 10], 768) == [[1], [3, 0, 2, 4]]
