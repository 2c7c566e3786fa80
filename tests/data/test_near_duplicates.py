from itertools import pairwise

import pytest

from hf_cat.data.near_duplicates import has_near_duplicate_in, near_duplicate_groups

OTHERS = [
    "Do you ship to the islands?",
    "The app crashes when I open the settings",
    "I was charged twice for one order",
    "How can I change my password?",
    "Does the blue one come in a larger size?",
    "I want to send the jacket back",
]
TEXT = "My parcel was left in the rain and everything inside is ruined"


@pytest.mark.parametrize(
    ("first", "twin"),
    [
        ("Poor sound. Ref 1003", "Poor sound. Ref 48213"),
        ("Too slow [#a81f3c]", "Too slow [#77be01]"),
        (TEXT, TEXT.upper()),
        (TEXT, f"Fwd: {TEXT}!!"),
        (TEXT, TEXT.replace("everything", "evrything")),
        (f"{TEXT}. Thanks, Ana", f"{TEXT}. Thanks, Joachim"),
        (
            "注文した商品がまだ届いていません。配送状況を確認してください。",
            "注文した商品がまだ届いていません。配送状況を確認してください!",
        ),
        (TEXT * 20 + " one ending" * 99, TEXT * 20 + " quite another" * 99),
    ],
)
def test_near_twins_share_a_group_and_other_texts_do_not(first, twin):
    assert near_duplicate_groups([first, *OTHERS, twin]).tolist() == [*range(7), 0]
    assert has_near_duplicate_in([twin, OTHERS[0]], [first, *OTHERS[1:]]).tolist() == [True, False]


def test_a_forms_fixed_wording_makes_no_twins():
    form = (
        "Thank you for contacting our support team. Please describe your problem in the box below: "
    )
    assert near_duplicate_groups([form * 3 + text for text in OTHERS]).tolist() == [*range(6)]


def test_a_pair_is_the_twin_of_its_reverse():
    pairs = [(TEXT, OTHERS[0]), *pairwise(OTHERS[1:]), (OTHERS[0], f"{TEXT}!")]
    groups = near_duplicate_groups(pairs)
    assert groups[-1] == 0 and len(set(groups)) == len(pairs) - 1


@pytest.mark.parametrize("texts", [[], [""], ["", "a"], ["1", "2", "3"]])
def test_texts_too_short_to_compare_stay_apart(texts):
    assert near_duplicate_groups(texts).tolist() == [*range(len(texts))]
