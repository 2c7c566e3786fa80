"""The scores on the committed model cards, beside the best that each data set's paper prints."""

import re
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard

from recipes.beyond_fine_tuning.saved import printed_figures
from recipes.fine_bert.tables import FINAL
from recipes.tables import REPOSITORY, markdown, percent

CARDS = REPOSITORY / "model_cards"


def defaults(results: Path) -> str:
    """A card is the record of its own run, so this reads no other results."""
    lines = []
    for data, reported in _reported().items():
        if (path := CARDS / f"hf-cat-{data}.md").exists():
            card: Any = ModelCard.load(path)
            score = card.data.eval_results[0]
            (method,) = re.findall(r"\| method \| (\w+)", card.text)
            where = score.dataset_name.partition(", measured ")[2]
            ours = percent([score.metric_value])
            lines.append([data, method, score.metric_name, where, ours, f"{reported:.1f}"])
    return markdown(["Data", "Method", "Metric", "Measured", "Ours", "The paper's best"], lines)


def _reported() -> dict[str, float]:
    best: dict[str, float] = {}
    for (table, *_), figures in printed_figures().items():
        if table in ("2", "3"):
            best |= {data: max(float(x), best.get(data, 0)) for data, x in figures.items()}
    return best | {task: 100 * score for task, score in FINAL["test"].items() if task != "overall"}
