"""The tables of what cost.py measures."""

from pathlib import Path

from recipes.benchmark.saved import NAMES, Cell
from recipes.cells import Cells
from recipes.tables import markdown


def pairs(results: Path) -> str:
    return markdown(
        ["Data", "Metric", "Validation score", "Seconds to train"],
        (
            [
                cell["settings"]["data"],
                cell["metric"],
                f"{cell['score']:.3f}",
                round(cell["seconds"]),
            ]
            for cell in Cells(results / "cost" / "pairs.jsonl")
        ),
    )


def fit_cost(results: Path) -> str:
    cells = {cell["settings"]["method"]: cell for cell in Cells(results / "cost" / "fit.jsonl")}
    return markdown(
        ["Method", "Seconds", "Of fine-tuning's", "Seconds an epoch", "Peak memory"],
        (
            [
                NAMES[method],
                f"{cell['seconds']:.1f}",
                f"{cell['seconds'] / cells['finetune']['seconds']:.2f} ×",
                f"{cell['epoch_seconds']:.1f}" if "epoch_seconds" in cell else "",
                _memory(cell),
            ]
            for method, cell in cells.items()
            if "finetune" in cells
        ),
    )


def scale(results: Path) -> str:
    return markdown(
        ["Command", "Encoder", "Rows", "Seconds", "Milliseconds a row", "Peak memory"],
        (
            [
                command,
                cell["settings"]["encoder"],
                f"{(count := cell['settings']['count']):,}",
                f"{cell['seconds']:.1f}",
                f"{1000 * cell['seconds'] / count:.2f}",
                _memory(cell),
            ]
            for command, name in (("train", "rows"), ("predict", "stream"))
            for cell in Cells(results / "cost" / f"{name}.jsonl")
        ),
    )


def _memory(cell: Cell) -> str:
    return f"{cell['peak_bytes'] / 1e9:.2f} GB"
