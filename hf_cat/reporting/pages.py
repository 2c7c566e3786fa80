"""Gather each report's figures, and fill its template."""

from dataclasses import replace

import numpy as np

from hf_cat.data.labelled import Label
from hf_cat.errors import CatError
from hf_cat.estimation.baseline import baseline_warning
from hf_cat.estimation.classes import class_scores, remarks_on
from hf_cat.estimation.scored import Scored
from hf_cat.estimation.wording import METRICS, in_units
from hf_cat.evaluation.audit import mistakes
from hf_cat.evaluation.comparison import Comparison
from hf_cat.reporting import confidence
from hf_cat.reporting.confusion import Confusion
from hf_cat.reporting.learning import LearningCurve, branch_scores
from hf_cat.reporting.rendering import render
from hf_cat.reporting.values import Values
from hf_cat.training.results import TrainingResult

MAX_MISTAKES = 15


def render_report(result: TrainingResult | Scored | Comparison, title: str | None = None) -> str:
    if isinstance(result, TrainingResult):
        notes = result.data.labelled.reading.remarks + result.notes
        return _training_report(result, title or "Training report", notes, quotes_rows=True)
    if isinstance(result, Comparison):
        return _comparison_report(result, title or "Methods compared")
    if not isinstance(result, Scored):
        raise CatError(
            f"Expected a result of train, evaluate, compare, count or discover, not "
            f"{type(result).__name__}."
        )
    figures = _figures(result) | {"title": title or "Test report", "notes": result.notes}
    return render("scores.html", **figures, quotes_rows=True)


def render_saved_report(result: TrainingResult) -> str:
    """The report for the model's folder, which goes wherever that goes: no row, cell or path."""
    notes = result.notes  # those on reading the data are left out, since they quote cells
    if (test := result.test) and test.unseen:
        is_balanced, nameless = bool(result.settings.class_weight), _without_unseen_names(test)
        notes = [note for note in notes if note not in remarks_on(test, is_balanced)]
        notes += remarks_on(nameless, is_balanced)
        result = replace(result, test=nameless)
    return _training_report(result, "Training report", notes, quotes_rows=False)


def _without_unseen_names(scored: Scored) -> Scored:
    """A label that the model lacks is a cell of the test rows, and may hold anything."""
    numbered = {label: f"(unseen label {n})" for n, label in enumerate(scored.unseen, 1)}

    def hidden(label: Label | list[Label]) -> object:
        return list(map(hidden, label)) if isinstance(label, list) else numbered.get(label, label)

    return replace(scored, data=replace(scored.data, labels=list(map(hidden, scored.data.labels))))


def _training_report(
    result: TrainingResult, title: str, notes: list[str], *, quotes_rows: bool
) -> str:
    """A new model's report: on the test rows if there are any, and else on training's estimate."""
    config, fit, scored = result.config, result.fit, result.test or result.estimate
    common = {"title": title, "notes": notes, "quotes_rows": quotes_rows}
    if scored is None:
        page = "from_names.html" if result.class_summaries else "page.html"
        return render(page, **common, classes=result.class_summaries, warning=None)
    diagnostics = result.estimate and fit.diagnostics
    own = result.calibration_rows if result.choice and not result.test else None
    return render(
        "training.html",
        **_figures(scored, own),
        **common,
        result=result,
        encoder=result.encoder if quotes_rows else config.encoder_name,  # which is never a path
        has_encoder=config.encoder_config is not None,
        has_cnn=config.has_cnn,
        has_filters=bool(config.filter_sizes),
        curve=LearningCurve.of(result, scored),
        branches=branch_scores(result, diagnostics, scored.headline) if diagnostics else {},
        blend=fit.head and fit.head.blend,
    )


def _comparison_report(comparison: Comparison, title: str) -> str:
    columns, rows = comparison.table()
    runs = {x.method: [*filter(np.isfinite, x.scores)] for x in comparison.results}
    return render(
        "comparison.html",
        title=title,
        columns=columns,
        rows=rows,
        runs={method: scores for method, scores in runs.items() if scores},
        metric=METRICS[comparison.metric],
        notes=comparison.notes,
        warning=None,
    )


def _figures(scored: Scored, own: Scored | None = None) -> dict[str, object]:
    """What every report on one model shows. Thresholds go by its `own` scores, if those differ."""
    # With one label a row, micro-F1 is accuracy.
    others = [m for m in scored.metrics if m not in (scored.headline, "f1_micro")]
    figures = {
        "scored": scored,
        "warning": baseline_warning(scored),
        "against": getattr(scored, "against", None),
        "metrics": [scored.headline, *others],
        "mistakes": mistakes(scored, MAX_MISTAKES),
    }
    if scored.task == "regression":
        spread = float(np.abs(scored.truth - np.median(scored.truth)).mean())
        values = Values.of(scored)
        return figures | {"values": values, "baseline": spread, "number": in_units(spread)}
    points = confidence.operating_points(own or scored)
    return figures | {
        "baseline": float(scored.truth.mean(0).max()),
        "classes": class_scores(scored),
        "confusion": Confusion.of(scored) if scored.task == "classification" else None,
        "operating_points": points,
        "suggested": confidence.suggested(points),
        "coverage": confidence.coverage_curve(own or scored),
        "bins": confidence.reliability(scored),
    }
