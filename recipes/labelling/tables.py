from pathlib import Path

from recipes.cells import Cells
from recipes.tables import markdown


def table(results: Path) -> str:
    rows = [
        [
            f"{cell['settings']['data']}, {cell['rows']:,} rows",
            *(f"{x:.1f} s" for x in cell["seconds"].values()),
            " / ".join(f"{x:.0f}" for x in cell["milliseconds"].values()) + " ms",
            f"{cell['keys']:.0f}",
        ]
        for cell in Cells(results / "labelling/keys.jsonl")
    ]
    times = ["First text", "Encoder loaded", "First pick by the model"]
    return markdown(
        ["File", *times, "Key to next text: median / 95% / worst", "Keys an answer"], rows
    )
