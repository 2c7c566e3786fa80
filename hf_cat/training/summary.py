"""The facts that a checkpoint keeps for its card and for counting: no text, and no path."""

from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from hf_cat.data.corpus import Corpus
from hf_cat.data.provenance import Selection
from hf_cat.data.random_rows import marks_of
from hf_cat.estimation.label_shift import fit_corrections
from hf_cat.estimation.scored import Scored
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.training.checks import unused_settings
from hf_cat.training.results import TrainingResult
from hf_cat.training.settings import Settings

NOT_ON_CARD = (
    "method",
    "encoder",
    "cache",
    "checkpoints",
    "group_near_duplicates",
    "tuning_must_pay",
)


def summarise(result: TrainingResult) -> dict[str, object]:
    facts = summarise_training(result.data, result.settings, result.config, {})
    if (found := result.fit.self_training) and found.mixing_weight:
        facts["model_labelled_rows"] = found.rows
    if result.labellers:
        facts["labellers"] = [one.facts for one in result.labellers]
    own = result.calibration_rows
    if own and own.task != "regression" and not own.data.reading.unscored:
        truth = own.truth[:, : len(own.classes)]
        facts["corrections"] = [x.to_dict() for x in fit_corrections(own.scores, truth, own.task)]
    return facts | summarise_scores(result.test or result.estimate)


def summarise_training(
    data: Corpus,
    resolved: Settings,
    config: BertWithDomainCNNConfig,
    more: Mapping[str, str],
) -> dict[str, object]:
    rows = data.labelled
    left_out = {*NOT_ON_CARD, *unused_settings(resolved, rows.has_pairs)}
    settings = {name: x for name, x in resolved.changed().items() if name not in left_out}
    if settings.get("word_vectors", "encoder") not in ("encoder", "random"):
        settings["word_vectors"] = "glove"
    counts = rows.class_counts
    drawn = rows.where(label.selection == Selection.AT_RANDOM for label in rows.provenance)
    marks = " ".join(map(str, sorted(marks_of(drawn.inputs))))
    rare = {"random_row_marks": marks, "split_classes": rows.reading.split}
    return {
        "method": resolved.method,
        "settings": settings | dict(more),
        "training_date": datetime.now(UTC).date().isoformat(),
        "data_fingerprint": _fingerprint(data),
        "rows": len(rows),
        "class_counts": [counts.get(label, 0) for label in config.labels if counts],
    } | {name: value for name, value in rare.items() if value}


def with_earlier_rows(summary: dict[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """A model that trains further has still seen its earlier rows, so they cannot check it."""
    marks = {x for one in (earlier, summary) for x in one.get("random_row_marks", "").split()}
    both = {
        "random_row_marks": " ".join(sorted(marks)),
        "split_classes": earlier.get("split_classes", {}) | summary.get("split_classes", {}),
    }
    return summary | {name: value for name, value in both.items() if value}


def _fingerprint(data: Corpus) -> str:
    """Of the labelled rows in any order, and redacted so that it confirms no guessed secret."""
    labels = (sorted(map(str, x)) if isinstance(x, list) else str(x) for x in data.labelled.labels)
    rows = sorted(map(ascii, zip(data.redact(data.labelled.inputs), labels, strict=True)))
    return sha256("".join(rows).encode()).hexdigest()[:16]


def summarise_scores(scored: Scored | None) -> dict[str, object]:
    if scored is None:
        return {}
    return {
        "metrics": scored.metrics,
        "intervals": {scored.headline: list(scored.interval())},
        "scored_rows": len(scored.data),
        "scored": scored.how,
    } | ({"is_floor": True} if scored.is_floor else {})
