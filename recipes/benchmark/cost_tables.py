"""The tables of what cost.py measures."""

from pathlib import Path

from recipes.benchmark.saved import Cell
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
