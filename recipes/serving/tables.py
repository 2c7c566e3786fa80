"""The tables and the plot of docs/serving-results.md."""

import io
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

from recipes.cells import Cells
from recipes.serving.files import DATA_SETS
from recipes.tables import Plot, markdown

Figures = dict[str, dict[str, float]]  # by form, then by data set
FORMS = {
    "teacher": "hf_cat teacher",
    "onnx": "hf_cat teacher, ONNX",
    "int8": "hf_cat int8",
    "cascade": "hf_cat cascade",
    "student": "hf_cat distilled",
    "student-onnx": "hf_cat distilled, ONNX",
    "model2vec": "model2vec",
    "model2vec labels": "model2vec, the labels",
    "model2vec taught": "model2vec, the teacher's answers too",
    "tfidf": "TF-IDF",
    "tfidf labels": "TF-IDF, the labels",
    "tfidf taught": "TF-IDF, the teacher's answers too",
    "setfit": "SetFit",
}
EXPORTED = {"onnx": "teacher", "student-onnx": "student"}  # these give the same answers


def _cells(results: Path, step: str) -> dict[str, dict[str, Any]]:
    return {x["settings"]["data"]: x for x in Cells(results / "serving" / f"{step}.jsonl")}


def _figures(results: Path, key: str, *steps: str) -> Figures:
    found: Figures = {form: {} for form in FORMS}
    for step in steps:
        for data, cell in _cells(results, step).items():
            for form, value in cell[key].items():
                found[form][data] = value
    return {form: values for form, values in found.items() if len(values) == len(DATA_SETS)}


def _accuracies(results: Path) -> Figures:
    return _figures(results, "accuracy", "accuracy", "peers_accuracy")


def _rates(results: Path) -> Figures:
    return _figures(results, "rows_a_second", "rates", "peers_rates")


def accuracy(results: Path) -> str:
    rows = [
        [
            FORMS[form],
            *(f"{100 * x:.1f}" for x in [*map(one.__getitem__, DATA_SETS), mean(one.values())]),
        ]
        for form, one in _accuracies(results).items()
    ]
    return markdown(["Accuracy (%)", *DATA_SETS, "Mean"], rows)


def rates(results: Path) -> str:
    found = _rates(results)
    rows = [
        [
            FORMS[form],
            *(f"{one[data]:,.0f}" for data in DATA_SETS),
            f"{geometric_mean(one.values()) / geometric_mean(found['teacher'].values()):.1f}",
        ]
        for form, one in found.items()
    ]
    return markdown(["Rows a second", *DATA_SETS, "Times the teacher's"], rows)


@dataclass(frozen=True)
class Speeds(Plot):
    points: dict[str, tuple[float, float | None]]  # with no accuracy, a point is an upright line

    def draw(self) -> bytes:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 3.8), layout="constrained")
        axes = figure.subplots()
        for (name, (speed, score)), marker in zip(self.points.items(), "osD^vPX*<", strict=False):
            colour = "#d1495b" if name.startswith("hf_cat") else "#44607a"
            if score is None:
                axes.axvline(speed, color=colour, linestyle=":", label=f"{name} (speed alone)")
            else:
                axes.scatter(speed, score, 60, colour, marker=marker, label=name, zorder=3)
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label, xscale="log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(alpha=0.3)
        figure.legend(loc="outside right center", frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110, metadata={"Comment": self.stamp})
        return image.getvalue()


def tradeoff(results: Path) -> list[Plot]:
    accuracies, points = _accuracies(results), {}
    for form, speeds in _rates(results).items():
        one = accuracies.get(EXPORTED.get(form, form)) or accuracies.get(f"{form} taught")
        score = round(100 * mean(one.values()), 2) if one else None
        points[FORMS[form]] = round(geometric_mean(speeds.values()), 1), score
    labels = "Accuracy against speed", "Rows a second", "Mean accuracy (%)"
    return [Speeds("accuracy-against-speed", *labels, {}, points)] if points else []


def scope(results: Path) -> str:
    rows = [
        [
            f"{data}, {name}",
            f"{x['auroc']:.3f}",
            f"{x['auroc_of_score']:.3f}",
            f"{x['caught']:.0%}",
            f"{x['false_alarms']:.1%}",
        ]
        for data, cell in _cells(results, "scope").items()
        for name, x in cell["cases"].items()
    ]
    return markdown(
        [
            "Texts to turn away",
            "AUROC of familiarity",
            "AUROC of confidence",
            "Caught",
            "False alarms",
        ],
        rows,
    )


def details(results: Path) -> str:
    built = _cells(results, "accuracy")
    lines = {
        "Rows that the cascade's encoder reads": {k: x["encoder_share"] for k, x in built.items()},
        "Answers that int8 leaves unchanged": {k: x["unchanged"] for k, x in built.items()},
        "The student's false alarms at 0.05": {
            k: x["false_alarms"]["student"] for k, x in built.items()
        },
    }
    rows = [
        [name, *(f"{x[data]:.1%}" if data in x else "" for data in DATA_SETS)]
        for name, x in lines.items()
    ]
    return markdown(["", *DATA_SETS], rows)


def latency(results: Path) -> str:
    rows = [
        [FORMS[name], f"{seconds:.1f}"]
        for cell in _cells(results, "start").values()
        for name, seconds in cell["seconds"].items()
    ]
    return markdown(["Model", "Seconds"], rows)


def served(results: Path) -> str:
    rows = [
        [
            f"{FORMS[x['settings']['method']]}, {x['settings']['data']}",
            f"{x['requests_a_second']:,.0f}",
            f"{x['requests_a_second'] / x['file_rows_a_second']:.2f}",
            " / ".join(f"{wait:,.0f}" for wait in x["milliseconds"]),
            f"{x['own_answers']:,} of {x['requests']:,}",
        ]
        for x in Cells(results / "serving/server.jsonl")
    ]
    columns = ["Requests a second", "Times its file rate", "Median / 99%, ms", "Right answers"]
    return markdown(["Served", *columns], rows)
