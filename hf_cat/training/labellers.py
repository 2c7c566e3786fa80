"""How right the models are that labelled some rows, and how much their labels count."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import torch
from torch import Tensor

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import identity, to_truth
from hf_cat.data.provenance import MIN_FAIR_ROWS
from hf_cat.estimation.calibration import calibrated_losses
from hf_cat.estimation.scored import Scored
from hf_cat.estimation.wording import METRICS, figure
from hf_cat.training.examples import Examples
from hf_cat.training.heads.out_of_fold import encoder_candidates, prior_weights, standardisation
from hf_cat.training.job import Job
from hf_cat.training.results import Labeller

LOWER_WEIGHTS = (0.3, 0.1, 0.01)  # never 0, so that no class loses its only rows
MIN_ROWS_TO_WEIGH_BY = 10
NO_CLASS = "(none of these)"  # a wrong answer, where a person found one


def choose_weights(job: Job) -> dict[str, float]:
    """For each labeller, the weight with which a quick head best predicts the person's rows."""
    examples, labels = job.train, job.corpus.labelled.provenance
    names = dict.fromkeys(label.model for label in labels if label.is_model_labelled)
    if not names or examples.can_score.sum() < MIN_ROWS_TO_WEIGH_BY:
        return {}
    if (features := job.encoder_features(examples)) is None:
        return {}
    mean, scale = standardisation(features[:, -1:])
    features, weights = (features[:, -1:] - mean) * scale, {}
    for name in names:
        is_its = torch.zeros(len(examples), dtype=torch.bool)
        is_its[examples.of_row[[x.is_model_labelled and x.model == name for x in labels]]] = True
        trials = {
            weight: replace(examples, weights=examples.weights * torch.where(is_its, weight, 1))
            for weight in (1.0, *LOWER_WEIGHTS)
        }
        losses = {weight: _losses(job, features, trial) for weight, trial in trials.items()}
        weights[name] = min(losses, key=lambda weight: _cautious_mean(losses[weight] - losses[1]))
        examples = trials[weights[name]]
    return weights


def with_weights(corpus: Corpus, weights: Mapping[str, float]) -> Corpus:
    rows = corpus.labelled
    own = (x.weight * (weights[x.model] if x.is_model_labelled else 1) for x in rows.provenance)
    return replace(corpus, labelled=rows.weighted(own))


def labellers_of(
    corpus: Corpus, weights: Mapping[str, float], estimate: Scored | None
) -> list[Labeller]:
    counts = Counter(x.model for x in corpus.labelled.provenance if x.is_model_labelled)
    names = dict.fromkeys([*counts, *(row.provenance.model for row in corpus.overruled)])
    return [
        Labeller(name, counts[name], weights.get(name), *_scored_alike(name, corpus, estimate))
        for name in names
    ]


def notes_on_labellers(labellers: Iterable[Labeller], scored: Scored | None) -> list[str]:
    return [line for one in labellers for line in _notes(one, has_estimate=scored is not None)]


def _notes(one: Labeller, *, has_estimate: bool) -> Iterator[str]:
    if one.rows:
        yield f"{one.rows:,} rows are model-labelled{one.by}. They train, and enter no score."
    name = one.name or "That model"
    if one.scored and one.trained:
        metric = one.scored.headline
        own, ours = (figure(x.metrics[metric], metric) for x in (one.scored, one.trained))
        low, high = (figure(end, metric) for end in one.scored.interval())
        yield (
            f"{name}'s {METRICS[metric].in_sentence} is {own} (95% interval {low} to {high}), on "
            f"{len(one.scored.data):,} rows that a person labelled too. "
            f"On those, the trained model's is {ours}."
        )
    elif has_estimate:
        yield (
            f"{name}'s own accuracy is unknown until it has answered {MIN_FAIR_ROWS} of the rows "
            "that are scored. `hf-cat annotate` asks about those, if it is given them."
        )
    if one.weight is not None:
        yield f"By the person's rows, each of its labels has a weight of {one.weight:g}."


def _losses(job: Job, features: Tensor, examples: Examples) -> Tensor:
    candidates = encoder_candidates(features, examples, job.model.config, job.settings.seed)
    outputs = torch.stack([one.held_out for one in candidates.values()], dim=2)
    logits = outputs @ prior_weights(list(candidates), examples.task, outputs.shape[1])
    fair = examples.can_score
    return calibrated_losses(
        logits[fair], examples.targets[fair], examples.weights[fair], examples.task
    )


def _cautious_mean(changes: Tensor) -> float:
    """With its standard error added, since these rows will also score what they chose."""
    return float(changes.mean() + changes.std() / len(changes) ** 0.5)


def _scored_alike(name: str, corpus: Corpus, estimate: Scored | None) -> tuple[Scored, ...]:
    """The labeller and the trained model, on the estimate's rows that both answered, if enough."""
    answers = {identity(x.input): x.label for x in corpus.overruled if x.provenance.model == name}
    if not estimate:
        return ()
    rows = [i for i, item in enumerate(estimate.data.inputs) if identity(item) in answers]
    if len(rows) < MIN_FAIR_ROWS:
        return ()
    trained = estimate.select(rows)
    labels = (answers[identity(x)] for x in trained.data.inputs)
    given = replace(trained.data, labels=[NO_CLASS if x is None else x for x in labels])
    classes = list(dict.fromkeys([*trained.classes, *given.class_counts]))
    scores = to_truth(given.labels, given.task, classes)
    return Scored(trained.data, scores, classes, groups=trained.groups), trained
