"""What the stages return, what a method returns, and what `train` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input, Label
from hf_cat.estimation.baseline import with_warning_first
from hf_cat.estimation.fitting import out_of_fold
from hf_cat.estimation.scored import Scored
from hf_cat.estimation.thresholds import ConfidenceThreshold, abstention_for, label_thresholds
from hf_cat.files.inputs import Inputs
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.familiarity import Familiarity
from hf_cat.training.examples import Examples
from hf_cat.training.heads.diagnostics import Diagnostics
from hf_cat.training.heads.linear import Candidate
from hf_cat.training.settings import Settings

Weights = dict[str, Tensor]  # a module's state dict
Findings = dict[str, float | dict[str, float]]
USUAL_PRECISIONS = (0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class HeldOut:
    """Logits for examples, from a model that did not train on them."""

    examples: Examples
    logits: Tensor
    thresholds: list[float] | None  # for multi-label, the best on these logits
    how: str  # where they came from, in words
    fold_thresholds: np.ndarray | None = None  # for each example, chosen without its fold

    @classmethod
    def of(cls, examples: Examples, logits: Tensor, how: str) -> Self:
        if examples.task != "multi_label":
            return cls(examples, logits, None, how)
        scores, targets = logits.sigmoid().numpy(), examples.targets.numpy()
        weights = examples.weights * examples.fair_sample

        def chosen_on(used: Tensor) -> list[float]:
            return label_thresholds(scores, targets, (weights * used).numpy())

        def chosen_for(held: Tensor) -> Tensor:
            thresholds = torch.tensor(chosen_on(~held), dtype=torch.float64)
            return thresholds.expand(int(held.sum()), -1)

        by_fold = out_of_fold(examples.folds(seed=0), chosen_for).numpy()
        return cls(examples, logits, chosen_on(examples.has_row), how, by_fold)

    @classmethod
    def empty(cls, examples: Examples, thresholds: list[float] | None) -> Self:
        """For a model that may have trained on any of the examples."""
        return cls(examples.emptied(), examples.targets[:0], thresholds, "")


@dataclass(frozen=True)
class FittedCNN:
    weights: Weights  # of the parts that were fitted
    # Out of fold: its parts' own classifiers, for the head to blend.
    candidates: dict[str, Candidate] = field(default_factory=dict)
    alpha: float = 1.0  # and the scale of the features that those expect
    best_epoch: int | None = None  # on validation examples

    def load_into(self, model: BertWithDomainCNN) -> None:
        assert model.cnn is not None
        model.cnn.load_state_dict(model.cnn.state_dict() | self.weights)


@dataclass(frozen=True)
class FittedHead:
    weights: Weights
    alpha: float
    held_out: HeldOut
    # What was chosen, by the stages that choose it.
    blend: dict[str, float] | None = None  # each candidate's part of the logits' spread
    penalty: float | None = None
    best_epoch: int | None = None

    def load_into(self, model: BertWithDomainCNN) -> None:
        model.classifier.load_state_dict(self.weights)
        model.config.update({"alpha": self.alpha, "thresholds": self.held_out.thresholds})


@dataclass(frozen=True)
class FineTuning:
    trained_parameters: int
    epochs: int
    epoch_seconds: float
    best_epoch: int  # 0 is the start
    validation_loss: float | None


@dataclass(frozen=True)
class SelfTraining:
    rows: int  # of the pool
    mixing_weight: float  # its part of the head. 0 if it did not help
    # Which texts each class was given, where there is no labelled row to score them on.
    shares: Sequence[float] = ()
    typical: Sequence[Sequence[int]] = ()  # positions in the pool
    alike: Sequence[tuple[int, int]] = ()  # pairs of classes, the most alike first


class ClassSummary(NamedTuple):
    """The model-labelled rows of one class."""

    share: float
    typical: list[Input]


@dataclass(frozen=True)
class Fit:
    """A method's held-out outputs, and the results of the stages that it ran."""

    held_out: HeldOut
    cnn: FittedCNN | None = None
    head: FittedHead | None = None
    diagnostics: Diagnostics | None = None
    contrastive_steps: int | None = None
    declined_tuning: bool = False  # whether it was tried, and did not pay
    fine_tuning: FineTuning | None = None
    kept_change: float | None = None  # of fine-tuning's, after averaging with the start
    training_loss: float | None = None  # of a head that was trained further
    self_training: SelfTraining | None = None
    familiarity: Familiarity | None = None

    @property
    def findings(self) -> Findings:
        """The values that the stages chose, flat, for an experiment's log."""
        head = self.head
        found = {
            "cnn_epochs": self.cnn and self.cnn.best_epoch,
            **{name: getattr(head, name, None) for name in ("blend", "penalty", "best_epoch")},
            "alpha": head.alpha if head and head.penalty else None,
            "contrastive_steps": self.contrastive_steps,
            **(asdict(self.fine_tuning) if self.fine_tuning else {}),
            "kept_change": self.kept_change,
            "mixing_weight": self.self_training and self.self_training.mixing_weight,
        }
        return {name: value for name, value in found.items() if value is not None}


@dataclass(frozen=True)
class EncoderChoice:
    encoder: str
    trials: dict[str, Scored]  # each encoder's scores on a sample, out of fold
    # Where another encoder wins without an input's fold, that encoder's scores for it.
    other_scores: dict[Input, np.ndarray]

    @property
    def note(self) -> str:
        sample = self.trials[self.encoder]
        metric = sample.headline
        note = f"Chose the encoder with the least error on {len(sample.data):,} rows, out of fold."
        if not all(label.can_score for label in sample.data.provenance):
            return note
        each = ", ".join(f"{name} {x.metrics[metric]:.3f}" for name, x in self.trials.items())
        return f"{note} Each one's {metric} there, frozen: {each}."

    def allowed_for(self, estimate: Scored) -> Scored:
        """So that no row is scored by an encoder that won thanks to it."""
        rows = zip(estimate.data.inputs, estimate.scores, strict=True)
        scores = np.array([self.other_scores.get(item, own) for item, own in rows])
        how = f"{estimate.how}, each scored by the encoder that was best on the other rows"
        return replace(estimate, scores=scores, how=how)


@dataclass(frozen=True)
class Labeller:
    """A language model, or any other machine, that labelled some of the training rows."""

    name: str
    rows: int
    weight: float | None  # of each label. None if no person's rows could choose it, and it is 1
    # Its answers and the trained model's, on rows that a person labelled too.
    scored: Scored | None = None
    trained: Scored | None = None

    @property
    def by(self) -> str:
        return f", by {self.name}" if self.name else ""

    @property
    def facts(self) -> dict[str, object]:
        facts = {"name": self.name, "rows": self.rows, "weight": self.weight or 1.0}
        if not (self.scored and self.trained):
            return facts | {"metrics": {}}
        metric = self.scored.headline
        return facts | {
            "metrics": {metric: self.scored.metrics[metric]},
            "interval": {metric: list(self.scored.interval())},
            "trained_metrics": {metric: self.trained.metrics[metric]},
            "scored_rows": len(self.scored.data),
        }


@dataclass(frozen=True)
class TrainingResult:
    estimate: Scored | None  # None where the rows allow none
    notes: list[str]
    timings: dict[str, float]  # seconds to "prepare" the model and rows, to "fit" and to "estimate"
    settings: Settings = field(repr=False)  # resolved
    data: Corpus = field(repr=False)
    config: BertWithDomainCNNConfig = field(repr=False)
    fit: Fit = field(repr=False)
    # Every row that was held out, of which the estimate has those that are a fair sample.
    held_out: Scored | None = field(default=None, repr=False)
    # The estimate's rows with this model's own scores, even where another encoder's replace them.
    calibration_rows: Scored | None = field(default=None, repr=False)
    test: Scored | None = None
    test_overlap: int = 0  # test rows that training saw too
    abstention: ConfidenceThreshold | None = None  # that reaches the target precision
    # Of the model-labelled texts, if no row has a label.
    class_summaries: dict[Label, ClassSummary] = field(default_factory=dict, repr=False)
    labellers: Sequence[Labeller] = ()
    choice: EncoderChoice | None = field(default=None, repr=False)
    input_files: Inputs = field(default=(), repr=False)  # which a report must not replace

    def finished(self, inputs: Inputs) -> Self:
        """As a caller gets it: knowing its files, and with any grave warning first."""
        return replace(
            self,
            input_files=inputs,
            estimate=self.estimate and replace(self.estimate, input_files=inputs),
            test=self.test and replace(self.test, input_files=inputs),
            notes=with_warning_first(self.notes, self.test or self.estimate),
        )

    @property
    def thresholds(self) -> dict[float, ConfidenceThreshold | None]:
        """What `target_precision` would have saved, for some usual targets."""
        if not (rows := self.calibration_rows) or rows.task == "regression":
            return {}
        return {target: abstention_for(rows, target) for target in USUAL_PRECISIONS}

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def encoder(self) -> str | None:
        return self.settings.encoder


class Trained(NamedTuple):
    model: BertWithDomainCNN
    tokenizer: PreTrainedTokenizerBase
    result: TrainingResult

    def __repr__(self) -> str:
        return f"Trained(model=..., tokenizer=..., result={self.result})"
