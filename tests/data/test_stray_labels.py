import pytest

from hf_cat.api.from_data import describe
from hf_cat.data.collection import read_collection
from hf_cat.data.named_classes import read_classes
from hf_cat.errors import CatError
from hf_cat.files.options import ReadOptions

USUAL = ["billing", "delivery"] * 3


def read(labels, classes=None):
    rows = {"text": [f"Soup number {i}" for i in range(len(labels))], "label": labels}
    return read_collection(rows, ReadOptions(), read_classes(classes)).splits.train


@pytest.mark.parametrize(
    "stray", ["please call Marlena about my refund", "m.okonkwo@zephyr.example", "020 7946 0958"]
)
def test_a_shifted_cell_is_no_class_unless_it_is_named(stray):
    with pytest.raises(CatError, match=r"Only row 7 has the label .*--labels"):
        read([*USUAL, stray])
    assert read([*USUAL, stray], [*USUAL[:2], stray]).class_counts[stray] == 1


@pytest.mark.parametrize(
    "labels",
    [
        [*USUAL, "lost or stolen card"],
        ["sales@shop.example", "help@shop.example", "help@shop.example"],
        ["asks for the money back", "wants to know where the parcel is"],
    ],
)
def test_a_class_of_one_row_may_be_like_the_others(labels):
    assert read(labels).labels == labels


def test_one_of_a_kind_is_singular():
    assert describe(read(["billing"])) == "1 row (classification, 1 class)"
