"""The files of tests/inputs, which have the shapes of real exports, read with no flags."""

from pathlib import Path

import pytest

from hf_cat.data.read import read_labelled, read_splits
from hf_cat.errors import CatError
from hf_cat.files.options import ReadOptions

INPUTS = Path(__file__).parents[1] / "inputs"
TEAMS = {"account": 4, "billing": 4, "delivery": 4}
TREC = {f"{team.upper()}:{kind}": 2 for team in TEAMS for kind in ("ask", "tell")}


@pytest.mark.parametrize(
    ("name", "counts", "note"),
    [
        ("chatbot_intents.json", TEAMS, "chatbot intents"),
        ("fasttext_comma_before_text.txt", TEAMS, "fastText"),
        ("fasttext_named_csv.csv", TEAMS, "fastText"),
        ("label_studio.json", TEAMS, "Label Studio"),
        ("quoted_line_break.csv", TEAMS, "Line 9"),
        ("rasa_nlu.yml", TEAMS, "Rasa"),
        ("spacy_cats.jsonl", TEAMS, "spaCy"),
        ("splits_with_extra_keys.json", TEAMS, "'oos_val', 'oos_test'"),
        ("prodigy_binary.jsonl", {"BILLING": 4, "not BILLING": 8}, "Prodigy"),
        ("header_in_the_middle.csv", {0: 4, 4: 8}, "Row 4"),
        ("trec_style.label", TREC, "TREC"),
    ],
)
def test_twelve_rows_with_one_label_each(name, counts, note):
    data = read_labelled(INPUTS / name)
    assert (data.task, data.class_counts) == ("classification", counts)
    assert data.inputs[0].removesuffix(" ?") == "My invoice shows the wrong total"
    assert note in " ".join(data.reading.notes)


def test_the_other_splits_beside_extra_keys():
    splits = read_splits(INPUTS / "splits_with_extra_keys.json")
    assert (len(splits.validation), len(splits.test)) == (3, 6)


def test_doccano_labels_joined_by_hash():
    data = read_labelled(INPUTS / "doccano_hash.csv")
    assert (data.task, len(data)) == ("multi_label", 10)
    assert data.class_counts == {"account": 4, "billing": 5, "delivery": 5}


def test_label_studio_choices_in_csv():
    data = read_labelled(INPUTS / "label_studio_multi_choice.csv")
    assert (data.task, len(data)) == ("multi_label", 40)
    assert set(data.class_counts) == {*TEAMS, "product question", "returns", "technical"}


def test_only_accepted_prodigy_rows_carry_their_label():
    data = read_labelled(INPUTS / "prodigy_rejected_rows_trained.jsonl")
    counts = {"account": 4, "delivery": 2, "product question": 4, "returns": 4, "technical": 6}
    assert (data.task, data.class_counts) == ("classification", counts)


def test_arff_is_read_whole():
    data = read_labelled(INPUTS / "weka.arff")
    assert data.class_counts == {0: 8, 1: 4}
    assert data.inputs[0] == "My\ninvoice shows the wrong total and it's urgent"


def test_a_cell_of_many_quotes():
    data = read_labelled(INPUTS / "hang_html_cell_many_quotes.csv")
    assert data.labels == ["a", "b"]
    assert data.inputs[0].startswith('<table width="600" border="0"')


def test_qualtrics_header_rows_are_not_data():
    data = read_labelled(INPUTS / "qualtrics_three_headers.csv")
    assert (len(data), len(data.class_counts), data.reading.text_columns) == (40, 6, ("Q3",))


@pytest.mark.parametrize(
    ("name", "counts", "unlabelled"),
    [
        ("openai_messages.jsonl", TEAMS, 0),
        ("luis_app.json", TEAMS, 0),
        ("argilla_records.json", {"account": 2, "billing": 3, "delivery": 4}, 3),
        ("r_bare_na.csv", {"account": 4, "billing": 3, "delivery": 3}, 2),
    ],
)
def test_nested_and_partly_labelled_files(name, counts, unlabelled):
    data = read_labelled(INPUTS / name)
    assert (data.class_counts, data.reading.unlabelled) == (counts, unlabelled)
    assert data.inputs[0] == "The tracking page has shown nothing since Monday"


@pytest.mark.parametrize(
    ("name", "message", "options", "counts"),
    [
        ("label_after_colons.txt", "--separator :: ", {"separator": "::"}, TEAMS),
        ("data_sheet_after_ten.xlsx", "--sheet Tickets", {"sheet": "Tickets"}, TEAMS),
        ("shift_jis_short.csv", "--encoding.*cp932", {"encoding": "cp932"}, {"悪": 96, "良": 104}),
    ],
)
def test_a_refusal_names_a_flag_that_works(name, message, options, counts):
    with pytest.raises(CatError, match=message):
        read_labelled(INPUTS / name)
    assert read_labelled(INPUTS / name, ReadOptions(**options)).class_counts == counts


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("xml_spreadsheet.xls", "is XML.*Save it as CSV or xlsx"),
        ("dialogflow_agent", "Dialogflow"),
        ("dialogflow_agent/intents", "Dialogflow"),
        ("stray_Z1048576.xlsx", "limit of 20,000,000 cells.*row 1,048,576 and column 26"),
        ("stray_CQ1048576.xlsx", "limit of 20,000,000 cells.*row 1,048,576 and column 95"),
    ],
)
def test_a_refusal_names_the_cause(name, message):
    with pytest.raises(CatError, match=message):
        read_labelled(INPUTS / name)
