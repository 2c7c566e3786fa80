from pathlib import Path

from recipes.cells import Cells
from recipes.tables import markdown

COMMANDS = {"train": "train --method frozen", "names": "train --labels, with no label"}


def pairs(results: Path) -> str:
    rows = (
        [x["settings"]["data"], x["metric"], f"{x['score']:.3f}", round(x["cpu_seconds"])]
        for x in Cells(results / "growth/pairs.jsonl")
    )
    return markdown(["Data", "Metric", "Test score", "CPU seconds to train"], rows)


def commands(results: Path) -> str:
    rows = []
    for cell in Cells(results / "growth/commands.jsonl"):
        method, count = cell["settings"]["method"], cell["settings"]["rows"]
        seconds, peak = cell["cpu_seconds"], f"{cell['peak_bytes'] / 1e9:.1f} GB"
        figures = f"{count:,}", f"{seconds:.0f}", f"{1000 * seconds / count:.1f}", peak
        rows.append([COMMANDS.get(method, method), *figures])
    rows.sort(key=lambda row: row[0])
    return markdown(["Command", "Rows", "CPU seconds", "Milliseconds a row", "Peak memory"], rows)
