from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_cat.data.labelled import LabelledTexts, Splits, without_overlap
from hf_cat.data.splitting import complete, hold_out
from hf_cat.errors import CatError


def rows(labels, inputs=None, task="classification"):
    numbers = list(range(len(labels)))
    return LabelledTexts(inputs or [f"text {n}" for n in numbers], list(labels), task, numbers)


def test_each_class_keeps_its_share_even_when_sorted():
    _, held = hold_out(rows("a" * 150 + "b" * 40 + "c" * 10), 0.2, seed=0)
    assert Counter(held.labels) == {"a": 30, "b": 8, "c": 2}


def test_values_are_held_out_across_their_range():
    _, held = hold_out(rows([float(n) for n in range(100)], task="regression"), 0.1, seed=0)
    assert [value // 10 for value in held.labels] == list(range(10))


@given(repeats=st.lists(st.tuples(st.integers(0, 9), st.sampled_from("ab"))), seed=st.integers(0))
def test_repeats_never_straddle_and_no_row_is_lost(repeats, seed):
    inputs = [(f"text {n}", "other") for n in range(10)]
    inputs += [("Other ", f"TEXT  {n}") for n, _ in repeats]
    which = [*range(10), *(n for n, _ in repeats)]
    rest, held = hold_out(rows([*"ab" * 5, *(label for _, label in repeats)], inputs), 0.3, seed)
    assert sorted(rest.rows + held.rows) == list(range(len(inputs)))
    assert not {which[row] for row in rest.rows} & {which[row] for row in held.rows}


def test_the_seed_decides_the_split():
    first, again, other = (hold_out(rows("ab" * 50), 0.1, seed)[1].rows for seed in (1, 1, 2))
    assert first == again != other


def test_a_small_class_is_held_out_by_some_seeds():
    data = rows("a" * 100 + "b" * 9)
    assert sum("b" in hold_out(data, 0.1, seed)[1].labels for seed in range(20)) >= 10


def test_the_seed_decides_which_values_are_held_out():
    data = rows([float(n) for n in range(100)], task="regression")
    held = {row for seed in range(20) for row in hold_out(data, 0.1, seed)[1].rows}
    assert len(held) > 70


def test_the_only_row_of_a_class_takes_its_repeats_back_to_training():
    data = rows("a" * 41 + "b", [f"text {min(n, 40)}" for n in range(42)])
    for seed in range(20):
        assert "text 40" not in hold_out(data, 0.5, seed)[1].inputs


def test_too_few_texts_are_refused():
    with pytest.raises(CatError, match="too few"):
        hold_out(rows("abab"), 0.1, seed=0)


def test_only_missing_splits_are_made():
    data, own = rows("ab" * 50), rows("ab", ["x", "y"])
    made = complete(Splits(data), seed=0)
    assert [len(part) for part in (made.train, made.validation, made.test)] == [80, 10, 10]
    made = complete(Splits(data, test=own), seed=0)
    assert (len(made.train), len(made.validation), made.test) == (90, 10, own)


def test_overlap_ignores_case_and_spacing():
    test, train = rows("ab", ["Good  soup", "good soups"]), rows("a", ["good soup "])
    assert without_overlap(test, train).inputs == ["good soups"]
