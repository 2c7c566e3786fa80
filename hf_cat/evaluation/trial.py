"""Train and test several methods on one split, doing once the work that they have in common.

Each method is still timed as if it had run alone: it is charged in full for whatever it shares.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor, nn

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Splits, identity
from hf_cat.data.near_duplicates import (
    characters_within,
    has_near_duplicate_in,
    near_duplicate_groups,
    repeat_groups,
)
from hf_cat.data.splitting import Grouping, complete
from hf_cat.errors import CatError
from hf_cat.estimation.scored import Scored, score
from hf_cat.evaluation.baselines import BASELINES, Baseline, FittedBaseline
from hf_cat.evaluation.cca import cca_candidates, check_installed, check_kcca_rows, kcca_candidates
from hf_cat.features.batching import Ids
from hf_cat.features.branches import encode_cached, seconds_per_token
from hf_cat.inference.scores import Thresholds, to_scores
from hf_cat.inference.tokenization import tokenize
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.checks import check_trainable
from hf_cat.training.cnn.filters import fit_cnn_on_dev
from hf_cat.training.encoder.contrastive import upper_half
from hf_cat.training.examples import Examples
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS
from hf_cat.training.pipeline import resolve_settings
from hf_cat.training.preparing import prepare_job
from hf_cat.training.results import Findings, Fit, FittedCNN
from hf_cat.training.settings import CHOICES, Settings

MIN_GROUPS = 20  # of near-duplicates, for a tenth to hold two
HOW = "on the test rows"


@dataclass(frozen=True)
class Outcome:
    test: Scored
    seconds: float  # of training, without loading the encoder or scoring the test rows
    trained_parameters: int
    findings: Findings


class Trial:
    """Missing splits come out of the training rows, by the seed in `settings`."""

    def __init__(self, splits: Splits, settings: Settings) -> None:
        self.settings = settings
        characters = characters_within(settings.max_length or 256)  # no tokenizer is loaded yet
        group: Grouping = partial(near_duplicate_groups, max_characters=characters)
        # Rows written from a few templates cannot be split by their near-duplicates.
        self.groups_near_duplicates = (
            settings.group_near_duplicates and len(set(group(splits.train.inputs))) >= MIN_GROUPS
        )
        if not self.groups_near_duplicates:
            group = repeat_groups
        whole = complete(splits, settings.seed, group)
        assert whole.validation is not None and whole.test is not None
        self.data = Corpus(whole.train, whole.validation).with_usable_validation()
        if self.data.validation is None:
            raise CatError("Every validation row has a training text or a new label.")
        seen = has_near_duplicate_in(
            whole.test.inputs, whole.train.inputs + whole.validation.inputs, group
        )
        self.test = whole.test.where(~seen)
        self.overlap = len(whole.test) - len(self.test)
        if len(set(map(identity, self.test.inputs))) < 2:
            raise CatError(
                "A comparison needs at least two test texts that are not training or validation "
                "texts. Give more rows."
            )
        self._cnns: dict[tuple[str | None, bool], tuple[FittedCNN, float]] = {}
        self._seconds_per_token = 0.0

    def resolved(self, method: str | Baseline, **changes: Any) -> Settings:
        """The settings that the method runs with, or an error if it cannot run on these rows."""
        settings = replace(self.settings, **changes)
        if baseline := _as_baseline(method):
            method = "frozen" if baseline.domain == "cnn" else "probe"
            settings = replace(settings, head="dev")
            _check_baseline(baseline, settings, len(set(self.data.labelled.inputs)))
        elif method not in CHOICES["method"]:
            known = ", ".join([*CHOICES["method"], *BASELINES])
            raise CatError(f"Unknown method {method!r}. Choose from: {known}.")
        settings = resolve_settings(replace(settings, method=str(method)), self.data)
        check_trainable(self.data.labelled, settings)
        return settings

    def outcome(
        self, method: str | Baseline, fit: Callable[[Job], Fit] | None = None, **changes: Any
    ) -> Outcome:
        """Train and test a method. `fit` replaces its own, and `changes` go to the settings."""
        settings = self.resolved(method, **changes)
        job, seconds = prepare_job(self.data, settings), 0.0
        model, cache = job.model, _MeteredCache()
        if fit is None and model.cnn is not None and settings.head == "dev":
            cnn, seconds = self._shared_cnn(job)
            cnn.load_into(model)
            job = replace(job, cnn=cnn)
        job = replace(job, encode=cache) if settings.cache else job

        started, baseline = time.perf_counter(), _as_baseline(method)
        fitted = (
            FittedBaseline(baseline, job)
            if baseline
            else (fit or METHODS[settings.method].fit)(job)
        )
        seconds += time.perf_counter() - started - cache.seconds
        if cache.tokens:
            self._seconds_per_token = self._seconds_per_token or seconds_per_token(
                model, job.train.sequences
            )
            seconds += cache.tokens * self._seconds_per_token

        if isinstance(fitted, Fit):
            return Outcome(
                self._tested(job), seconds, _trained_parameters(job, fitted), fitted.findings
            )
        test = self._scored(job, fitted.logits, fitted.thresholds)
        return Outcome(test, seconds, fitted.parameters + _trainable(model.cnn), fitted.findings)

    def _shared_cnn(self, job: Job) -> tuple[FittedCNN, float]:
        key = job.settings.word_vectors, job.settings.static_word_vectors
        if key not in self._cnns:
            started = time.perf_counter()
            cnn = fit_cnn_on_dev(job.model, *job.split(), job.settings)
            self._cnns[key] = cnn, time.perf_counter() - started
        return self._cnns[key]

    def _tested(self, job: Job) -> Scored:
        model, settings = job.model.eval(), job.settings
        if METHODS[settings.method].encoder_training != "none" or settings.learns_pooling:
            return score(torch_predictor(model), self.test, HOW)

        def from_cache(examples: Examples) -> Tensor:
            features = job.features(examples).joined(model.config.alpha)
            return model.score(features.to(model.device))[0].detach().cpu()

        return self._scored(job, from_cache, model.config.thresholds)

    def _scored(
        self, job: Job, logits_of: Callable[[Examples], Tensor], thresholds: Thresholds
    ) -> Scored:
        config = job.model.config
        token_ids = tokenize(self.test.inputs, job.model.tokenizer, config)
        unlabelled = Examples.of(token_ids, np.zeros((len(token_ids), 1)), config)
        scores = to_scores(logits_of(unlabelled)[unlabelled.of_row], config.task)
        return Scored(self.test, scores, config.labels, thresholds, HOW)


class _MeteredCache:
    """Counts the tokens that it is asked for, since the time that they take depends on luck."""

    seconds, tokens = 0.0, 0

    def __call__(self, model: BertWithDomainCNN, sequences: Sequence[Ids]) -> Tensor:
        started = time.perf_counter()
        vectors = encode_cached(model, sequences)
        self.seconds += time.perf_counter() - started
        self.tokens += sum(map(len, sequences))
        return vectors


def _as_baseline(method: str | Baseline) -> Baseline | None:
    return method if isinstance(method, Baseline) else BASELINES.get(method)


def _check_baseline(baseline: Baseline, settings: Settings, rows: int) -> None:
    if baseline.domain == "cnn" and not settings.use_cnn:
        raise CatError("The cca and kcca methods need the CNN.")
    if baseline.uses_encoder and settings.learns_pooling:
        raise CatError(
            f"CCA and bags of words combine with fixed vectors, and {settings.pooling} pooling is "
            "learned. Choose another pooling."
        )
    if baseline.candidates in (cca_candidates, kcca_candidates):
        check_installed()
    if baseline.candidates is kcca_candidates:
        check_kcca_rows(rows)


def _trained_parameters(job: Job, fit: Fit) -> int:
    if fit.fine_tuning:  # counted before LoRA's were merged away
        return fit.fine_tuning.trained_parameters
    model = job.model
    count = sum(map(_trainable, (model.cnn, model.pooling, model.classifier)))
    if fit.contrastive_steps:
        count += sum(p.numel() for p in upper_half(model))
    return count


def _trainable(module: nn.Module | None) -> int:
    return 0 if module is None else sum(p.numel() for p in module.parameters() if p.requires_grad)
