import csv
import subprocess
import sys
from collections import Counter

import pytest

import hf_cat
from hf_cat import CatError
from recipes.tiny import toy_rows

ROWS = toy_rows(900, seed=3)
TRUTH = dict(zip(ROWS.inputs, ROWS.labels, strict=True))


def csv_of(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


@pytest.fixture(scope="module")
def rows():
    """Food is a tenth of January, and most of February."""
    food = [text for text, label in TRUTH.items() if label == "food"]
    others = [text for text, label in TRUTH.items() if label != "food"]
    months = {"2026-01-20": food[:20] + others[:180], "2026-02-20": food[20:160] + others[180:240]}
    return [(day, text) for day, texts in months.items() for text in texts]


@pytest.fixture
def inbox(rows, save):
    return save(csv_of("date,text", [*rows, ("2026-01-20", "")]), "inbox.csv")


@pytest.fixture
def sheet(inbox, save):
    def sheet(label=TRUTH.get, count=60):
        drawn = hf_cat.suggest(inbox, count, labels="food,sport,weather", random=True).suggestions
        filled = ((x.text, "at random", label(x.text)) for x in drawn)
        return save(csv_of("text,how_picked,label", filled), "sheet.csv")

    return sheet


@pytest.fixture(scope="module")
def folder(trained, tmp_path_factory):
    trained().model.save_pretrained(folder := tmp_path_factory.mktemp("model"))
    return folder


def test_the_command_gives_shares_and_their_change(cli, folder, inbox, rows, tmp_path):
    table, page = tmp_path / "shares.csv", tmp_path / "shares.html"
    flags = "--by", "Date", "--period", "month", "--output", table, "--report", page
    found = cli("count", folder, inbox, *flags, "--json").json()
    assert (found["rows"], found["method"]) == (400, "corrected")
    for label, count in Counter(TRUTH[text] for _, text in rows).items():
        low, high = found["shares"][label]["interval"]
        assert low < count / 400 < high < low + 0.3
    assert found["changes"] == {"food": "rises", "sport": "falls", "weather": "falls"}
    assert found["parts"]["2026-02"]["shares"]["food"]["share"] == pytest.approx(0.7, abs=0.08)
    written = list(csv.DictReader(table.read_text().splitlines()))
    assert Counter(row["Date"] for row in written) == {"(all)": 3, "2026-01": 3, "2026-02": 3}
    assert page.read_text().count("<svg") == 3
    assert "rises" in cli("count", folder, inbox, "--by", "date").out


def test_a_random_sample_overrules_a_model_that_is_wrong(trained, inbox, sheet):
    swapped = {"food": "music", "sport": "food", "weather": "weather"}
    found = hf_cat.count(trained().model, [inbox, sheet(lambda x: swapped[TRUTH[x]])], by="date")
    assert (found.rows, found.method) == (400, "prediction-powered")
    low, high = found.shares["music"].interval
    assert low < 0.4 < high
    assert found.shares["sport"].share < 0.05
    assert found.changes["music"] == "rises"


@pytest.mark.parametrize("template", ["pizza soup order", "pizza soup with the order {}"])
@pytest.mark.parametrize("is_drawn", [False, True])
def test_a_text_that_fills_the_file_is_not_taken_for_one_row(
    template, is_drawn, trained, rows, sheet, save
):
    texts = [x for i, (_, text) in enumerate(rows) for x in (text, template.format(1000 + i))]
    sample = sheet()
    sample.write_text(sample.read_text() + f"\n{texts[1]},at random,sport" * is_drawn)
    found = hf_cat.count(trained().model, [save(csv_of("id,text", enumerate(texts))), sample])
    low, high = found.shares["sport"].interval
    assert low < 0.5 + sum(TRUTH[text] == "sport" for _, text in rows) / 800 < high
    assert (high - low < 0.25) == is_drawn


@pytest.mark.parametrize("trains_further", [False, True])
def test_a_sample_that_the_model_trained_on_is_not_used(
    trains_further, encoder, inbox, sheet, tmp_path
):
    model = hf_cat.train([inbox, sheet(count=40)], encoder=encoder, method="frozen").model
    if trains_further:
        more = hf_cat.read_dataset({"text": ROWS.inputs[-60:], "label": ROWS.labels[-60:]})
        arguments = hf_cat.CatTrainingArguments(tmp_path / "run")
        hf_cat.CatTrainer(model, arguments, train_dataset=more).train()
    grown = sheet(count=50)
    header, *lines = grown.read_text().splitlines()
    grown.write_text("\n".join([header, *sorted(lines)]))
    found = hf_cat.count(model, [inbox, grown])
    assert found.method == ("plain counts" if trains_further else "corrected")
    assert "has trained on them" in " ".join(found.notes)


@pytest.mark.parametrize(("start", "cause"), [(0, "at one end"), (400, "only 0 are among")])
def test_a_sample_of_other_texts_is_not_used(start, cause, trained, rows, sheet, save):
    old = [text for _, text in rows]
    later = save(
        csv_of("text", zip([*old, *(x for x in TRUTH if x not in old)][start:])), "new.csv"
    )
    found = hf_cat.count(trained().model, [later, sheet()])
    assert found.method == "corrected"
    assert cause in " ".join(found.notes)


def test_a_model_without_held_out_scores_gives_plain_counts(encoder, inbox):
    model = hf_cat.train(inbox, labels="food,sport,weather", encoder=encoder).model
    found = hf_cat.count(model, inbox, by="date")
    answers = Counter(row["prediction"] for row in hf_cat.predict(model, inbox))
    assert found.shares == {x: (pytest.approx(answers[x] / 400), None) for x in found.shares}
    assert (found.method, found.changes) == ("plain counts", {})


def test_it_counts_the_split_that_suggest_draws_from_and_says_so(trained, save):
    save(csv_of("text", zip(ROWS.inputs[:20])), "data/test.csv")
    found = hf_cat.count(
        trained().model, save(csv_of("text", zip(ROWS.inputs[:50])), "data/train.csv").parent
    )
    assert found.rows == 50
    assert "only 'train' is read" in " ".join(found.notes)


def test_it_counts_the_texts_that_predict_answers(trained):
    texts = {"text": [*ROWS.inputs[:10], *["\u200b"] * 10]}
    answers = [row["prediction"] for row in hf_cat.predict(trained().model, texts)]
    assert hf_cat.count(trained().model, texts).rows == 10 == len(list(filter(None, answers)))


def test_several_labels_a_row_are_counted(trained):
    rows = toy_rows(300, "multi_label", seed=3)
    found = hf_cat.count(trained("multi_label").model, {"text": rows.inputs})
    for label, count in rows.class_counts.items():
        low, high = found.shares[label].interval
        assert low < count / 300 < high


def test_texts_unlike_the_training_rows_bring_a_warning(trained, inbox):
    assert hf_cat.count(trained().model, inbox).warning is None
    odd = [f"zq {i} xj {i * 7} kv" for i in range(50)]
    assert "look unlike" in hf_cat.count(trained().model, odd).warning


def test_an_export_counts_alike_and_without_torch(folder, inbox, tmp_path):
    hf_cat.export(folder, tmp_path / "served")
    code = (
        "import sys, hf_cat; print(hf_cat.count(*sys.argv[1:]).shares['food'].share); "
        "assert 'torch' not in sys.modules"
    )
    out = subprocess.check_output([sys.executable, "-c", code, tmp_path / "served", inbox])
    assert float(out) == pytest.approx(hf_cat.count(folder, inbox).shares["food"].share, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "channel"}, "no column 'channel'"),
        ({"period": "week"}, "--by"),
        ({"by": "date", "period": "year"}, "day, week, month"),
        ({"output": "shares.doc"}, "no format"),
    ],
)
def test_bad_options_are_refused(options, cause, trained, inbox):
    with pytest.raises(CatError, match=cause):
        hf_cat.count(trained().model, inbox, **options)


def test_the_output_never_replaces_an_input(trained, inbox):
    with pytest.raises(CatError, match="is an input"):
        hf_cat.count(trained().model, inbox, inbox, overwrite=True)
