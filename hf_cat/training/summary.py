"""The facts that a checkpoint keeps for its card: no text of the user's, and no path."""

from typing import Any

from hf_cat.data.labelled import LabelledTexts
from hf_cat.estimation.scored import HEADLINE, Scored
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.training.checks import unused_settings
from hf_cat.training.results import TrainingResult
from hf_cat.training.settings import Settings


def summarise(result: TrainingResult) -> dict[str, object]:
    facts = summarise_training(result.data.labelled, result.settings, result.config)
    if (found := result.fit.self_training) and found.trust:
        facts["model_labelled_rows"] = found.rows
    return facts | summarise_scores(result.test or result.estimate)


def summarise_training(
    rows: LabelledTexts, resolved: Settings, config: BertWithDomainCNNConfig
) -> dict[str, Any]:
    settings, unused = resolved.changed(), unused_settings(resolved, rows.has_pairs)
    for name in (
        "method",
        "encoder",
        "cache",
        "checkpoints",
        "group_near_duplicates",
        "filters",
        *unused,
    ):
        settings.pop(name, None)
    if settings.get("word_vectors", "random") != "random":
        settings["word_vectors"] = "glove"
    counts = rows.class_counts
    return {
        "method": resolved.method,
        "settings": settings,
        "rows": len(rows),
        "class_counts": [counts.get(label, 0) for label in config.labels if counts],
    }


def summarise_scores(scored: Scored | None) -> dict[str, object]:
    if scored is None:
        return {}
    return {
        "metrics": scored.metrics,
        "interval": list(scored.interval(HEADLINE[scored.task])),
        "intervals": {scored.headline: list(scored.interval())},
        "scored_rows": len(scored.data),
        "scored": scored.how,
    }
