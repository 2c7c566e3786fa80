"""Train and test several methods on one split, doing once the work that they have in common.

Each method is still timed as if it had run alone: it is charged in full for whatever it shares.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import Tensor

from hf_cat.compute.processes import state
from hf_cat.compute.sequences import batches_by_length, tokenize
from hf_cat.data.labelled import Splits
from hf_cat.data.splits import complete, identity, without_overlap
from hf_cat.errors import CatError
from hf_cat.evaluation.baselines import RIVALS, Rival, RivalModel
from hf_cat.evaluation.cca import cca_candidates, check_installed, check_kcca_rows, kcca_candidates
from hf_cat.inference.predictor import Predictor, encode, tokens_a_batch
from hf_cat.metrics.scored import Scored, to_scores
from hf_cat.training.checks import check_trainable
from hf_cat.training.cnn import cnn_on_dev
from hf_cat.training.encoder.contrastive import contrast
from hf_cat.training.examples import Examples
from hf_cat.training.head.on_dev import branch_vectors
from hf_cat.training.methods import METHODS
from hf_cat.training.pipeline import settle, start_run, usable_validation
from hf_cat.training.run import Run
from hf_cat.training.settings import CHOICES, Settings

TIMED_BATCHES = 3  # for each process, to find the encoder's speed
HOW = "on the test rows"


@dataclass(frozen=True)
class Outcome:
    test: Scored
    seconds: float  # of training, without loading the encoder or scoring the test rows
    trained_parameters: int
    findings: dict[str, Any]


class Trial:
    """Missing splits come out of the training rows, by the seed in `settings`."""

    def __init__(self, splits: Splits, settings: Settings) -> None:
        self.settings = settings
        whole = complete(splits, settings.seed)
        assert whole.validation is not None and whole.test is not None
        self.train = whole.train
        self.validation = usable_validation(whole.validation, whole.train, [])
        if self.validation is None:
            raise CatError("Every validation row has a training text or a new label.")
        self.test = without_overlap(without_overlap(whole.test, whole.train), whole.validation)
        self.overlap = len(whole.test) - len(self.test)
        if len(set(map(identity, self.test.inputs))) < 2:
            raise CatError(
                "A comparison needs at least two test texts that are not training or validation "
                "texts. Give more rows."
            )
        self._cnns: dict[tuple[str, bool], tuple[dict[str, Tensor], int, float]] = {}
        self._seconds_a_token: float | None = None

    def settled(self, method: str | Rival, **changes: Any) -> Settings:
        """The settings that the method runs with, or an error if it cannot run on these rows."""
        settings = replace(self.settings, **changes)
        if rival := _as_rival(method):
            method = "frozen" if rival.domain == "cnn" else "probe"
            settings = replace(settings, head="dev")
            _check_rival(rival, settings, len(set(self.train.inputs)))
        elif method not in CHOICES["method"]:
            known = ", ".join([*CHOICES["method"], *RIVALS])
            raise CatError(f"Unknown method {method!r}. Choose from: {known}.")
        settings, _ = settle(replace(settings, method=str(method)), self.train)
        check_trainable(self.train, settings)
        return settings

    def outcome(
        self,
        method: str | Rival,
        stages: Sequence[Callable[[Run], Any]] | None = None,
        **changes: Any,
    ) -> Outcome:
        """Train and test a method. `stages` replace its own, and `changes` go to the settings."""
        settings = self.settled(method, **changes)
        run = _TimedRun(**vars(start_run(self.train, settings, self.validation)))
        if stages is None and run.model.cnn is not None and settings.head == "dev":
            self._share_cnn(run)
        if rival := _as_rival(method):
            return self._rival_outcome(rival, run)
        with run.timing():
            for stage in stages or METHODS[settings.method].stages:
                stage(run)
        seconds = self._seconds(run)
        return Outcome(self._tested(run), seconds, _trained_parameters(run), run.findings)

    def _rival_outcome(self, rival: Rival, run: "_TimedRun") -> Outcome:
        with run.timing():
            model = RivalModel(rival, run)
        seconds = self._seconds(run)
        test = self._scored(run, model.logits, model.thresholds)
        return Outcome(test, seconds, model.parameters + _trainable(run.model.cnn), run.findings)

    def _share_cnn(self, run: "_TimedRun") -> None:
        cnn: Any = run.model.cnn
        key = run.settings.word_vectors, run.settings.static_word_vectors
        if key not in self._cnns:
            started = time.perf_counter()
            cnn_on_dev(run)
            weights = {name: value.cpu().clone() for name, value in cnn.state_dict().items()}
            self._cnns[key] = weights, run.findings["cnn_epochs"], time.perf_counter() - started
        weights, run.findings["cnn_epochs"], seconds = self._cnns[key]
        cnn.load_state_dict(weights)
        cnn.words.requires_grad_(not run.settings.static_word_vectors)
        run.cnn_is_trained = True
        run.seconds += seconds

    def _seconds(self, run: "_TimedRun") -> float:
        if run.cached_tokens and self._seconds_a_token is None:
            self._seconds_a_token = _seconds_a_token(run)
        return run.seconds + run.cached_tokens * (self._seconds_a_token or 0)

    def _tested(self, run: Run) -> Scored:
        model = run.model.eval()
        if METHODS[run.settings.method].trains_encoder or run.settings.learns_pooling:
            return Predictor(model).scored(self.test, HOW)

        def from_cache(examples: Examples) -> Tensor:
            features = model.join(*branch_vectors(run, examples))
            return model.score(features.to(model.device))[0].detach().cpu()

        return self._scored(run, from_cache, model.config.thresholds)

    def _scored(self, run: Run, logits_of: Callable[[Examples], Tensor], thresholds: Any) -> Scored:
        config = run.model.config
        token_ids = tokenize(self.test.inputs, run.model.tokenizer, config)
        unlabelled = Examples.of(token_ids, np.zeros((len(token_ids), 1)), config)
        scores = to_scores(logits_of(unlabelled)[unlabelled.of_row], config.task)
        return Scored(self.test, scores, config.labels, thresholds, HOW)


@dataclass
class _TimedRun(Run):
    """Counts the tokens that it asks of the cache, since the time that takes depends on luck."""

    seconds: float = 0.0
    cached_tokens: int = 0

    @contextmanager
    def timing(self, sign: int = 1) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += sign * (time.perf_counter() - started)

    def encoded(self, examples: Examples) -> Tensor:
        if not self.settings.cache:
            return super().encoded(examples)
        self.cached_tokens += sum(map(len, examples.sequences))
        with self.timing(sign=-1):
            return super().encoded(examples)


def _seconds_a_token(run: Run) -> float:
    """The encoder's speed on a few of the training batches, from long texts to short."""
    sequences = run.train.sequences
    batches = list(batches_by_length(sequences, tokens_a_batch(run.model)))
    step = max(1, len(batches) // (TIMED_BATCHES * state().num_processes))
    sample = [sequences[i] for batch in batches[step // 2 :: step] for i in batch]
    started = time.perf_counter()
    encode(run.model, sample)
    return (time.perf_counter() - started) / max(1, sum(map(len, sample)))


def _as_rival(method: str | Rival) -> Rival | None:
    return method if isinstance(method, Rival) else RIVALS.get(method)


def _check_rival(rival: Rival, settings: Settings, rows: int) -> None:
    if rival.domain == "cnn" and not settings.use_cnn:
        raise CatError("The cca and kcca methods need the CNN.")
    if rival.uses_encoder and settings.learns_pooling:
        raise CatError(
            f"CCA and bags of words combine with fixed vectors, and {settings.pooling} pooling is "
            "learned. Choose another pooling."
        )
    if rival.candidates in (cca_candidates, kcca_candidates):
        check_installed()
    if rival.candidates is kcca_candidates:
        check_kcca_rows(rows)


def _trained_parameters(run: Run) -> int:
    if "trained_parameters" in run.findings:  # counted before LoRA's were merged away
        return run.findings["trained_parameters"]
    model = run.model
    count = sum(map(_trainable, (model.cnn, model.pooling, model.classifier)))
    if contrast in METHODS[run.settings.method].stages:
        count += _trainable(model.encoder) - _trainable(model.get_input_embeddings())
    return count


def _trainable(module: Any) -> int:
    return 0 if module is None else sum(p.numel() for p in module.parameters() if p.requires_grad)
