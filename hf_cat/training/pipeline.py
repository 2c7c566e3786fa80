"""Train a model from labelled texts: settle the settings, build, run the stages, estimate."""

import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hf_cat.compute.sequences import tokenize
from hf_cat.data.labelled import LabelledTexts
from hf_cat.data.language import is_english
from hf_cat.data.splits import without_overlap
from hf_cat.errors import CatError
from hf_cat.inference.predictor import Predictor
from hf_cat.metrics.scored import Scored, to_scores, to_truth
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.building import build_model
from hf_cat.training.checks import (
    check_trainable,
    notes_on,
    notes_on_unused,
    tokenizer_trouble,
    unused_settings,
)
from hf_cat.training.examples import Examples, balancing_weights
from hf_cat.training.methods import METHODS, choose_method
from hf_cat.training.run import Run
from hf_cat.training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, PRESETS, Settings

FOLDS = 5


@dataclass(frozen=True)
class Trained:
    model: BertWithDomainCNN
    settings: Settings  # with the method and the encoder settled
    data: LabelledTexts
    estimate: Scored
    findings: dict[str, Any]
    notes: list[str]
    seconds: float
    run: Run


def train(
    data: LabelledTexts, settings: Settings, validation: LabelledTexts | None = None
) -> Trained:
    started = time.perf_counter()
    settings, notes = settle(settings, data)
    check_trainable(data, settings)
    validation = usable_validation(validation, data, notes)
    run = start_run(data, settings, validation)
    notes += notes_on(data, run.train, run.model)
    notes += notes_on_unused(settings, data.has_pairs, has_validation=validation is not None)
    if trouble := tokenizer_trouble(data, run.model.tokenizer):
        warnings.warn(trouble, stacklevel=2)

    everything = run.train
    for stage in METHODS[settings.method].stages:
        stage(run)
    run.model.eval()
    if settings.cross_validate:
        estimate = _cross_validate(data, everything, run, validation)
    else:
        estimate = _estimate(run, data, validation)
    seconds = time.perf_counter() - started
    trained = Trained(run.model, settings, data, estimate, run.findings, notes, seconds, run)
    run.model.config.training_summary = summarise(trained)
    return trained


def settle(settings: Settings, data: LabelledTexts) -> tuple[Settings, list[str]]:
    """Make every choice that the caller left open, and say which ones they should hear of."""
    notes = []
    settings = settings.filled(PRESETS.get(settings.preset or "", {}))
    if settings.method == "auto":
        settings = replace(settings, method=choose_method(data, settings))
    if settings.encoder is None:
        english = is_english(data.texts)
        settings = replace(settings, encoder=ENGLISH_ENCODER if english else MULTILINGUAL_ENCODER)
        if not english:
            notes.append(
                "The text does not look like English, so the encoder is a multilingual one."
            )
    return settings.filled(METHODS[settings.method].defaults), notes


def start_run(
    data: LabelledTexts,
    settings: Settings,
    validation: LabelledTexts | None = None,
    classes: list[Any] | None = None,
) -> Run:
    """An untrained model with its examples. `settings` must be settled."""
    model = build_model(data, settings, classes)
    config = model.config
    weights = None
    if settings.class_weight:
        weights = balancing_weights(to_truth(data.labels, data.task, config.labels))

    def examples(rows: LabelledTexts) -> Examples:
        truth = to_truth(rows.labels, rows.task, config.labels)
        return Examples.of(tokenize(rows.inputs, model.tokenizer, config), truth, config, weights)

    held = examples(validation) if validation else None
    return Run(model, settings, examples(data), held, class_weights=weights)


def summarise(trained: Trained) -> dict[str, Any]:
    """The facts that a checkpoint keeps for its card: no text of the user's, and no path."""
    data = trained.data
    settings = trained.settings.changed()
    unused = unused_settings(trained.settings, data.has_pairs)
    for name in ("method", "encoder", "cache", "checkpoints", *unused):
        settings.pop(name, None)
    if settings.get("word_vectors", "random") != "random":
        settings["word_vectors"] = "glove"
    return {
        "method": trained.settings.method,
        "settings": settings,
        "rows": len(data),
        "class_counts": list(data.class_counts.values()),
        **summarise_scores(trained.estimate),
    }


def summarise_scores(scored: Scored) -> dict[str, Any]:
    return {
        "metrics": scored.metrics,
        "interval": list(scored.interval()),
        "scored_rows": len(scored.data),
        "scored": scored.how,
    }


def usable_validation(
    validation: LabelledTexts | None, data: LabelledTexts, notes: list[str]
) -> LabelledTexts | None:
    if validation is None:
        return None
    if (validation.task, validation.has_pairs) != (data.task, data.has_pairs):
        raise CatError(
            "The validation rows must have the same kind of text and label as the training rows."
        )
    known = data.class_counts
    fresh = without_overlap(validation, data)
    lists = [
        [] if data.task == "regression" else x if isinstance(x, list) else [x] for x in fresh.labels
    ]
    usable = fresh.select(i for i, labels in enumerate(lists) if all(x in known for x in labels))
    if left_out := len(validation) - len(usable):
        notes.append(f"Left out {left_out:,} validation rows with a training text or a new label.")
    return usable or None


def _estimate(run: Run, data: LabelledTexts, validation: LabelledTexts | None) -> Scored:
    held_out, config = run.estimate, run.model.config
    assert held_out is not None
    examples, how = held_out.examples, held_out.how
    source = validation if validation and examples is run.validation else data
    logits = held_out.logits.double()[examples.of_row] * config.target_scale + config.target_mean
    if METHODS[run.settings.method].estimates_frozen_stage:
        how = f"before the encoder was tuned, {how}"
    scores = to_scores(logits, config.task)
    rows = source.select(examples.rows.tolist())
    return Scored(rows, scores, config.labels, held_out.thresholds, how, held_out.out_of_fold)


def _cross_validate(
    data: LabelledTexts, examples: Examples, run: Run, validation: LabelledTexts | None
) -> Scored:
    """Score each row with a model for which every stage ran again without it."""
    config, settings = run.model.config, replace(run.settings, checkpoints=None)
    folds = examples.folds(FOLDS, settings.seed)[examples.of_row].numpy()
    scores = np.zeros((len(data), config.num_labels))
    for fold in np.unique(folds):
        out = np.flatnonzero(folds == fold)
        rest = data.select(np.flatnonzero(folds != fold))
        part = start_run(rest, settings, validation, classes=config.classes)
        for stage in METHODS[settings.method].stages:
            stage(part)
        scores[out] = Predictor(part.model).scores(data.select(out).inputs)
    how = f"by {len(np.unique(folds))}-fold cross-validation of every stage"
    return Scored(data, scores, config.labels, config.thresholds, how, out_of_fold=True)
