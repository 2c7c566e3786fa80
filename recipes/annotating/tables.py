from collections import defaultdict
from pathlib import Path
from statistics import mean

from recipes.cells import Cells
from recipes.tables import Plot, markdown

ROWS = {
    "llm": "The language model itself",
    "people": "As many random labels by people",
    "random": "As many random answers",
    "picked": "The answers of annotate",
    "few": "A few labels by people alone",
    "both": "The answers of annotate, and those labels",
    "again": "The answers of annotate, and a third of the test rows asked again",
}


def table(results: Path) -> str:
    cells = defaultdict(list)
    for cell in Cells(results / "annotating/table.jsonl"):
        cells[cell["settings"]["data"]].append(cell)
    rows = []
    for key, name in ROWS.items() if cells else ():
        means = [100 * mean(cell[key] for cell in own) for own in cells.values()]
        rows.append([name, *(f"{x:.1f}" for x in (*means, mean(means)))])
    return markdown(["Accuracy from", *(x.removesuffix("_llm") for x in cells), "Mean"], rows)


def curve(results: Path) -> list[Plot]:
    cells = list(Cells(results / "annotating/curve.jsonl"))
    names = {
        "picked": "Answers that annotate picked",
        "random": "Random answers",
        "people": "Random labels by people",
    }
    lines = {
        name: {
            count: [100 * mean(x[key] for x in cells if x["settings"]["count"] == count)]
            for count in sorted({x["settings"]["count"] for x in cells})
        }
        for key, name in names.items()
    }
    title, x_label = "Accuracy against requests", "Requests, or labels"
    plot = Plot("accuracy-against-requests", title, x_label, "Mean accuracy, %", lines)
    return [plot] if cells else []
