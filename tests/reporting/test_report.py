import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_fscore_support

import hf_cat
from hf_cat import predict, report
from hf_cat.data.labelled import LabelledTexts, Reading
from hf_cat.estimation.classes import class_scores
from hf_cat.estimation.scored import Scored, score
from hf_cat.estimation.thresholds import abstention_for
from hf_cat.evaluation.comparison import Comparison, MethodScores
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.reporting import charts
from hf_cat.reporting.confidence import operating_points, reliability
from hf_cat.reporting.confusion import MAX_IN_MATRIX, Confusion
from hf_cat.reporting.learning import LearningCurve, branch_scores
from hf_cat.reporting.pages import render_saved_report
from hf_cat.training.heads import diagnostics
from hf_cat.training.settings import Settings
from recipes.tiny import FILLER, TOPICS, toy_rows
from tests.helpers import train

TASKS = ["classification", "multi_label", "regression"]
MARKUP = '<script>a</script><img src="x">*b* {{ 7 }}'


class Page(HTMLParser):
    """A report's text, after checking that the page runs nothing and fetches nothing."""

    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.feed(html)
        self.text = " ".join(self.text.split())
        assert not re.search(r"\b(nan|inf)\b|url\((?!#)|@import", html)

    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "img", "link", "iframe")
        assert not {"src", "href"} & dict(attributes).keys()
        assert dict(attributes).get("xlink:href", "#").startswith("#")

    def handle_data(self, data):
        self.text += data


def dots(html):
    return [(float(x), float(y)) for x, y in re.findall(r'<use [^>]*x="(.+?)" y="(.+?)"', html)]


def random_scored(classes, rows, seed=0):
    rng = np.random.default_rng(seed)
    true = rng.integers(classes, size=rows)
    scores = np.exp(2 * rng.normal(size=(rows, classes)) + 3 * np.eye(classes)[true])
    texts = [f"text {row}" for row in range(rows)]
    data = LabelledTexts(texts, true.tolist(), "classification", list(range(1, rows + 1)))
    return Scored(data, scores / scores.sum(1, keepdims=True), list(range(classes)))


@pytest.mark.parametrize("task", TASKS)
def test_each_task_gets_the_sections_that_fit_it(trained, task):
    model = trained(task).result
    text = Page(report(replace(model, notes=["A note."]))).text
    assert ("When should a person look?" in text) == (task != "regression")
    assert ("What is taken for what" in text) == (task == "classification")
    assert ("How far off is it?" in text) == (task == "regression")
    assert "more labels help" in text and "CNN alone" in text and "A note." in text
    value = model.estimate.metrics[model.estimate.headline]
    assert (f"{value:.3f}" if task == "regression" else f"{value:.1%}") in text


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        ({"method": "finetune", "epochs": 1}, ["no learning curve", "the encoder alone"]),
        ({"word_size": None}, ["N-grams alone", "a linear model of n-grams"]),
        ({"method": "cnn"}, ["no learning curve", "the CNN alone"]),
        ({"head": "dev"}, ["no learning curve", "both branches at once"]),
        ({"method": "joint", "epochs": 1}, ["CNN alone", "no learning curve"]),
    ],
)
def test_a_method_says_what_it_cannot_show(trained, options, phrases):
    text = Page(report(trained(**options).result)).text
    assert all(phrase in text for phrase in phrases)


@pytest.mark.parametrize("task", TASKS)
def test_two_rows_are_enough(encoder, task):
    rows = toy_rows(2, task)
    rows = replace(rows, labels=[["a"], []]) if task == "multi_label" else rows
    tiny = train(rows, Settings("frozen", encoder, word_size=16))
    assert ("There is no estimate" if task == "classification" else "too few rows") in Page(
        report(tiny.result)
    ).text
    one = score(torch_predictor(tiny.model), rows.select([0]))
    assert "(1 rows)" in Page(report(one)).text
    assert "too few rows" in Page(report(replace(tiny.result, test=one))).text


@pytest.mark.parametrize("task", ["classification", "multi_label"])
def test_markup_stays_text(task):
    classes = [f"{MARKUP} {name}" for name in "abcde"]
    labels = [*classes, "<i>unseen\ud800"]
    labels = labels if task == "classification" else [[label] for label in labels]
    data = LabelledTexts([(f"{MARKUP} first", f"{MARKUP} second")] * 6, labels, task, [*range(6)])
    data = replace(data, reading=Reading(notes=(f"{MARKUP} note",)))
    html = report(Scored(data, np.eye(5)[[1, 2, 3, 4, 0, 0]], classes), title=f"{MARKUP} title")
    text = Page(html.encode().decode()).text
    assert all(f"{MARKUP} {end}" in text for end in ("a", "first", "second", "title", "note"))
    assert "<i>unseen" in text


def test_a_comparison_shows_every_run():
    scores = {MARKUP: [0.9, 0.92], "cnn": [0.8, float("nan")], "failed": []}
    results = [MethodScores(name, runs, 0.9, None, None, 1, 1) for name, runs in scores.items()]
    html = report(Comparison("e5", "accuracy", [0, 1], 10, 0, results, "classification", []))
    assert Page(html).text.count(MARKUP) == 1
    first, second, third = (x for x, _ in dots(html))
    assert (second - first) / (first - third) == pytest.approx(0.02 / 0.1)


def test_a_chart_keeps_names_as_text_and_leaves_matplotlib_alone(recwarn):
    names = ["日本語", r"$\unknown$ costs $5", "<b>&"]
    with matplotlib.rc_context({"text.usetex": True}):
        before = matplotlib.rcParams.copy()
        svg = charts.runs({name: [0.5] for name in names}, "Accuracy", "x")
        assert matplotlib.rcParams.copy() == before
    assert all(text in Page(str(svg)).text for text in [*names, "50%"])
    assert svg == charts.runs({name: [0.5] for name in names}, "Accuracy", "x")
    assert not recwarn


def test_no_axis_goes_past_a_hundred_percent():
    svg = charts.curve([(10, 1.0), (20, 1.0)], "Rows", "Accuracy", "y")
    assert max(map(float, re.findall(r">([\d.]+)%<", svg))) == 100


def test_the_stylesheet_reaches_the_colours_of_the_charts():
    html = report(random_scored(classes=3, rows=60))
    selected = re.findall(r'\[style\*="(.+?)"\]', html)
    assert selected and all(colour in html.partition("</style>")[2] for colour in selected)


def test_the_matrix_has_each_count_in_its_place():
    scored = random_scored(classes=7, rows=100)
    table = report(scored).split('<table class="matrix')[1]
    cells = re.findall(r"<td[^>]*>\s*(\d*)\s*</td>", table.split("</table>")[0])
    expected = confusion_matrix(scored.data.labels, scored.predicted)
    assert [int(cell or 0) for cell in cells] == expected.ravel().tolist()


@pytest.mark.parametrize("task", ["classification", "multi_label"])
def test_the_confidence_table_is_what_predict_does(trained, task):
    predictor = torch_predictor(trained(task).model)
    # Texts with several topics or none make the model unsure.
    first, second = toy_rows(80, task, seed=1), toy_rows(80, "multi_label", seed=2)
    mixed = [f"{a[:12]} {b}" for a, b in zip(first.inputs, second.inputs, strict=True)]
    data = replace(first, inputs=mixed)
    table = operating_points(score(predictor, data))
    assert len(table) > 3
    for cut in table:
        answers = predict(trained(task).model, data.inputs, min_confidence=cut.min_confidence)
        given = [row["prediction"] for row in answers]
        right = [a == b for a, b in zip(given, data.labels, strict=True) if a is not None]
        assert (cut.rows, cut.accuracy) == (len(right), pytest.approx(np.mean(right)))


def test_the_tables_agree_with_scikit_learn():
    scored = random_scored(classes=7, rows=300)
    true, predicted = scored.data.labels, scored.predicted
    expected = np.transpose(precision_recall_fscore_support(true, predicted))
    for one in class_scores(scored):
        assert [one.precision, one.recall, one.f1, one.rows] == pytest.approx(expected[one.label])
    assert scored.metrics["f1_macro"] == pytest.approx(f1_score(true, predicted, average="macro"))
    matrix = np.zeros((7, 7))
    for row, column, count, _ in Confusion.of(scored).cells:
        matrix[row, column] = count
    assert (matrix == confusion_matrix(true, predicted)).all()
    gaps = sum(abs(bin.claimed - bin.observed) * bin.size for bin in reliability(scored))
    assert gaps / 300 == pytest.approx(scored.metrics["ece"])


def test_hundreds_of_classes_keep_the_page_small():
    scored = random_scored(classes=300, rows=1500)
    confusion = Confusion.of(scored)
    assert (len(confusion.labels), confusion.left_out) == (MAX_IN_MATRIX, 300 - MAX_IN_MATRIX)
    assert {label for mix_up in confusion.mix_ups for label in mix_up[:2]} <= {*confusion.labels}
    assert len(report(scored)) < 300_000


@pytest.mark.parametrize("task", TASKS)
def test_the_learning_curve_rises_when_there_is_something_to_learn(trained, task):
    model = trained(task).result
    (fewest, first), *_, (most, last) = LearningCurve.of(model, model.estimate).points
    assert (fewest, most) == (11, 90)
    assert last > max(first, 0.8)
    both = branch_scores(model, model.fit.diagnostics, model.estimate.headline)["both"]
    assert both == pytest.approx(model.estimate.metrics[model.estimate.headline])


@pytest.mark.parametrize(
    ("scores", "model_score", "enough", "says", "draws"),
    [
        ((0.7, 0.76, 0.8), 0.85, True, "would probably help", True),
        ((0.8, 0.79, 0.802), 0.85, True, "add little", True),
        ((0.8, 0.7, 0.82), 0.85, True, "would probably help", True),
        ((0.7, 0.82, 0.8), 0.85, True, "does not show whether", True),
        ((0.7, 0.76, 0.8), 0.995, True, "little left to add", False),
        ((0.8, 0.7, 0.6), 0.85, False, "too few rows", False),
    ],
)
def test_the_verdict_never_stands_beside_a_curve_that_says_otherwise(
    trained, monkeypatch, scores, model_score, enough, says, draws
):
    curve = LearningCurve(list(zip((200, 400, 800), scores, strict=True)), model_score, enough)
    monkeypatch.setattr(LearningCurve, "of", lambda *_: curve)
    text = Page(report(trained().result)).text
    assert says in text
    assert ("Going from 200 to 800 rows" in text) == draws


@pytest.mark.parametrize("method", ["frozen", "contrastive"])
def test_random_labels_stay_at_chance(encoder, method):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(FILLER, 8)) for _ in range(120)]
    data = LabelledTexts(texts, ["a", "b"] * 60, "classification", list(range(120)))
    model = train(data, Settings(method, encoder, word_size=16)).result
    scores = [value for _, value in LearningCurve.of(model, model.estimate).points]
    assert max(*scores, *branch_scores(model, model.fit.diagnostics, "accuracy").values()) < 0.65


def test_many_rows_keep_one_layer(encoder, monkeypatch):
    monkeypatch.setattr(diagnostics, "MAX_FEATURE_VALUES", 100)
    features = train(
        toy_rows(30), Settings("frozen", encoder, use_cnn=False)
    ).result.fit.diagnostics.features
    assert features.untyped_storage().nbytes() == (30 + 3) * 32 * 4  # with the names


def test_train_and_evaluate_write_reports(cli, encoder, write_rows, tmp_path):
    rows, test = write_rows(toy_rows(30)), write_rows(toy_rows(12, seed=1), "test.jsonl")
    model, report = tmp_path / "model", tmp_path / "scores.html"
    options = ("--method", "probe", "--encoder", encoder, "--test", test)
    assert str(model / "report.html") in cli("train", rows, "-o", model, *options).out
    assert "on the test rows (12 rows)" in Page((model / "report.html").read_text("utf-8")).text

    result = json.loads(cli("evaluate", model, test, "--report", report, "--json").out)
    assert f"{result['metrics']['accuracy']:.1%} of rows" in Page(report.read_text("utf-8")).text
    assert "--overwrite" in cli("evaluate", model, test, "--report", report, code=2).err


def test_the_table_of_thresholds_promises_what_a_target_precision_would(trained):
    estimate = trained().result.estimate
    for point in operating_points(estimate):
        assert point.bound < point.accuracy
        assert abstention_for(estimate, point.bound - 1e-9).coverage >= point.coverage


def test_only_the_report_outside_the_folder_quotes_rows(cli, encoder, write_rows, tmp_path):
    rows, test = toy_rows(30), toy_rows(12, seed=1)
    rows = replace(rows, labels=[rows.labels[0].upper(), *rows.labels[1:]])  # gets a note
    test = replace(test, labels=["call Ada Quill", *test.labels[1:]])
    model, page = tmp_path / "model", tmp_path / "full.html"
    flags = ["--method", "probe", "--encoder", encoder, "--test", write_rows(test, "test.jsonl")]
    assert str(page) in cli("train", write_rows(rows), "-o", model, "--report", page, *flags).out
    saved, full = ((path).read_text("utf-8") for path in (model / "report.html", page))
    for private in (test.inputs[0], "Ada Quill", rows.labels[0], encoder):
        assert private in full and private not in saved
    assert not any(text in saved for text in test.inputs)
    assert "--report FILE" in Page(saved).text and "(unseen label 1)" in saved


def test_the_saved_report_has_no_typical_text_and_no_rows_value(encoder, trained):
    texts = toy_rows(60).inputs
    result = hf_cat.train(texts, labels=list(TOPICS), encoder=encoder).result
    assert any(text in report(result) for text in texts)
    assert not any(text in Page(render_saved_report(result)).text for text in texts)
    result = trained("regression").result
    assert len(dots(report(result))) - len(dots(render_saved_report(result))) >= 90


@pytest.mark.parametrize("name", ["model", "model/report.html", "link/deep/full.html", "taken"])
def test_the_full_report_is_checked_before_training(tmp_path, name):
    (tmp_path / "link").symlink_to("model")
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(hf_cat.CatError, match="already exists" if name == "taken" else "outside"):
        hf_cat.train([], tmp_path / "model", report=tmp_path / name)
