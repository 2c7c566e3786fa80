"""The scores on the committed model cards, beside the best that each data set's paper prints."""

import csv
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard

from recipes.beyond_fine_tuning.saved import HERE
from recipes.fine_bert.tables import FINAL
from recipes.tables import REPOSITORY, markdown, percent

CARDS = REPOSITORY / "model_cards"


def defaults(results: Path) -> str:
    """A card is the record of its own run, so this reads no other results."""
    lines = []
    for data, reported in _reported().items():
        if (path := CARDS / f"hf-cat-{data}.md").exists():
            card: Any = ModelCard.load(path).data
            score = card.eval_results[0]
            where = score.dataset_name.partition(", measured ")[2]
            ours = percent([score.metric_value])
            lines.append([data, score.metric_name, where, ours, f"{reported:.1f}"])
    return markdown(["Data", "Metric", "Measured", "Ours", "The paper's best"], lines)


def _reported() -> dict[str, float]:
    with (HERE / "paper_figures.csv").open(encoding="utf-8") as file:
        header, *lines = csv.reader(file)
    lines = [line for line in lines if line[0] in ("2", "3")]
    columns = list(zip(header, *lines, strict=True))[4:]
    best = {data: max(map(float, filter(None, figures))) for data, *figures in columns}
    return best | {task: 100 * score for task, score in FINAL["test"].items() if task != "overall"}
