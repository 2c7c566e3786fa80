"""Gather each report's figures, and fill its template."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hf_cat.data.labelled import halves
from hf_cat.evaluation.audit import mistakes
from hf_cat.metrics.scored import Scored
from hf_cat.metrics.wording import METRICS, figure, in_units
from hf_cat.reporting import confidence
from hf_cat.reporting.axes import Axis
from hf_cat.reporting.classes import Confusion, class_scores
from hf_cat.reporting.learning import LearningCurve, branch_scores
from hf_cat.reporting.values import Values
from hf_cat.training.methods import METHODS
from hf_cat.training.pipeline import Trained

MAX_MISTAKES = 15


def training_report(trained: Trained, tested: Scored | None, notes: Sequence[str]) -> str:
    """A new model's report: on the test rows if there are any, and else on training's estimate."""
    settings, config, evidence = trained.settings, trained.model.config, trained.run.evidence
    tuned_later = METHODS[settings.method].estimates_frozen_stage
    return _render(
        "training.html",
        **_figures(tested or trained.estimate),
        notes=notes,
        trained=trained,
        has_encoder=config.encoder_config is not None,
        has_cnn=bool(config.filter_sizes),
        tuned_later=tuned_later,
        provisional=tuned_later and not (tested or settings.cross_validate),
        curve=evidence and LearningCurve.of(trained, evidence),
        branches=branch_scores(trained, evidence) if evidence else {},
        blend=trained.findings.get("blend"),
    )


def evaluation_report(title: str, scored: Scored, notes: Sequence[str]) -> str:
    return _render("scores.html", **_figures(scored), title=title, notes=notes, provisional=False)


def comparison_report(
    title: str,
    columns: list[str],
    rows: list[list[str]],
    scores: dict[str, list[float]],
    metric: str,
    notes: list[str],
) -> str:
    """A table as given, and a chart of `scores`: each method's `metric`, once for each run."""
    runs = {name: finite for name, xs in scores.items() if (finite := [*filter(np.isfinite, xs)])}
    return _render(
        "comparison.html",
        title=title,
        columns=columns,
        rows=rows,
        runs=runs,
        metric=METRICS[metric],
        notes=notes,
    )


def _figures(scored: Scored) -> dict[str, Any]:
    """What every report on one model shows."""
    # With one label a row, micro-F1 is accuracy.
    others = [m for m in scored.metrics if m not in (scored.headline, "f1_micro")]
    figures = {
        "scored": scored,
        "metrics": [scored.headline, *others],
        "mistakes": mistakes(scored, MAX_MISTAKES),
    }
    if scored.task == "regression":
        spread = float(np.abs(scored.truth - np.median(scored.truth)).mean())
        return figures | {
            "values": Values.of(scored),
            "baseline": spread,
            "number": in_units(spread),
        }
    cuts = confidence.cuts(scored)
    return figures | {
        "baseline": float(scored.truth.mean(0).max()),
        "classes": class_scores(scored),
        "confusion": Confusion.of(scored) if scored.task == "classification" else None,
        "cuts": cuts,
        "cut": confidence.suggested(cuts),
        "coverage": confidence.coverage_curve(scored),
        "bins": confidence.reliability(scored),
    }


def _render(template: str, **values: Any) -> str:
    page = _environment().get_template(template).render(values)
    return page.encode(errors="replace").decode()  # UTF-8 cannot hold a lone surrogate


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hf_cat.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"axis": Axis.around, "METRICS": METRICS}
    environment.filters |= {"figure": figure, "commas": "{:,}".format, "halves": halves}
    return environment
