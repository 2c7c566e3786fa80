from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from recipes.cells import Cells
from recipes.tables import markdown


def _by_data(results: Path, name: str) -> dict[str, list[dict[str, Any]]]:
    cells = defaultdict(list)
    for cell in Cells(results / f"discovery/{name}.jsonl"):
        cells[cell["settings"]["data"]].append(cell)
    return cells


def groups(results: Path) -> str:
    cells, rows = _by_data(results, "groups"), []
    for name in next(iter(cells.values()))[0]["contenders"] if cells else ():
        accuracy, seconds = (
            [mean(x["contenders"][name][key] for x in own) for own in cells.values()]
            for key in ("accuracy", "seconds")
        )
        rows.append(
            [name, *(f"{100 * x:.1f}" for x in (*accuracy, mean(accuracy))), f"{mean(seconds):.1f}"]
        )
    return markdown(["Accuracy", *cells, "Mean", "Seconds"], rows)


def new_class(results: Path) -> str:
    rows = [
        [data, *(f"{sum(x[key] for x in own)} of {len(own)}" for key in ("found", "false_alarm"))]
        for data, own in _by_data(results, "new_class").items()
    ]
    return markdown(["Data set", "The new class is most of the first group", "False alarms"], rows)


def shares(results: Path) -> str:
    cells = _by_data(results, "shares")
    cells |= {"Mean": [cell for own in cells.values() for cell in own]} if cells else {}
    names = {
        "plain": "Counting the answers",
        "corrected": "count",
        "quapy": "QuaPy's EM",
        "powered": "count, with a sample",
        "ppi_python": "ppi-python",
    }

    def shown(own: list[dict[str, Any]], key: str) -> str:
        error, covers = f"{100 * mean(x[key] for x in own):.1f}", f"{key}_covers"
        return f"{error} ({mean(x[covers] for x in own):.0%})" if covers in own[0] else error

    rows = [[data, *(shown(own, key) for key in names)] for data, own in cells.items()]
    return markdown(["Error", *names.values()], rows)
