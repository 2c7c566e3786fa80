import pytest

from hf_cat import CatError
from hf_cat.data.named_classes import NamedClass, read_classes

BILLING = NamedClass("billing", "Charges, refunds", ("Charged twice",))


@pytest.mark.parametrize(
    "typed", ["billing,no", " billing , no,", "billing，no", ["billing", "no"]]
)
def test_names_as_people_type_them(typed):
    assert read_classes(typed) == (NamedClass("billing"), NamedClass("no"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "billing:\n  description: Charges, refunds\n  examples: [Charged twice]\nno:"),
        (
            "a.yml",
            "\ufefflabels:\r\n- name: billing\r\n  description: Charges, refunds\r\n"
            "  examples: Charged twice\r\n- no\r\n",
        ),
        (
            "a.JSON",
            '[{"billing": {"description": "Charges, refunds", "examples": ["Charged twice"]}},'
            '\t"no"]'.encode("utf-16"),
        ),
    ],
)
def test_files_as_people_write_them(save, name, content):
    assert read_classes(str(save(content, name))) == (BILLING, NamedClass("no"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("billing", "two names or more"),
        ("", "two names or more"),
        ("[Billing, billing]", "twice: 'Billing', 'billing'"),
        ("[card_lost, card lost]", "twice"),
        ("a: one\nb: two\na: three", "has 'a' twice"),
        ("a: {descripton: x}\nb:", "'a' has 'descripton'"),
        ("a: {examples: [[x]]}\nb:", "must be texts"),
        ("[a, b", "Cannot read the classes"),
        ("billing:Charges, refunds\ndelivery:Parcels", "a space after each name's colon"),
        ("billing, delivery\naccount", "start each line with"),
        ("- {description: x, examples: y}\n- b", "has no name"),
    ],
)
def test_a_bad_file_gets_its_cause(save, content, message):
    with pytest.raises(CatError, match=message):
        read_classes(save(content, "labels.yaml"))


def test_a_missing_file_is_not_taken_for_a_name():
    with pytest.raises(CatError, match=r"Cannot read absent\.yaml"):
        read_classes("absent.yaml")
