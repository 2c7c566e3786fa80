"""scikit-learn estimators."""

import logging
import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from itertools import compress
from pathlib import Path
from typing import ClassVar, Self, cast

import numpy as np
from huggingface_hub import CommitInfo
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hf_cat.data.arrays import (
    as_inputs,
    class_label_names,
    from_python,
    with_names,
    without_missing,
)
from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label, LabelledTexts
from hf_cat.data.named_classes import ClassNames, check_covers, read_classes, spelt_like
from hf_cat.errors import CatError
from hf_cat.estimation.baseline import with_warning_first
from hf_cat.estimation.scored import score
from hf_cat.features import processes
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import input_files, option_files
from hf_cat.files.table import listing
from hf_cat.hub.checkpoint import load_checkpoint, save_checkpoint
from hf_cat.hub.loading import Export, is_export, load_predictor, locate
from hf_cat.inference.explanation import Explanation, explain
from hf_cat.inference.predictor import Predictor
from hf_cat.inference.scores import Target, decide, to_labels
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings

Texts = Iterable[object]  # any list, array, frame or column
Labels = Iterable[object]
MIN_WEIGHT, MAX_WEIGHT = 1e-20, 1e9  # training is in float32
logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class _CatEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    _tasks: ClassVar[tuple[str, ...]]

    encoder: str | None = None
    _: KW_ONLY
    method: str = "auto"
    preset: str | None = None
    seed: int = 0
    max_length: int | None = None
    class_weight: str | dict[Label, float] | None = None
    cross_validate: bool = False
    cache: bool = True
    pooling: str | None = None
    pair_encoding: str = "separate"
    pair_features: str | tuple[str, ...] = Settings.pair_features
    use_cnn: bool = True
    word_vectors: str | None = None
    static_word_vectors: bool = False
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    lora_rank: int | None = None
    gradual_unfreezing: bool = False
    revision: str | None = None
    prompt: str | None = None
    trust_remote_code: bool = False
    self_training: bool = True
    target_precision: float | None = None
    redact: bool = True

    def fit(
        self,
        X: Texts,
        y: Labels | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        validation: tuple[Texts, Labels] | None = None,
    ) -> Self:
        """Train on texts, or 2-tuples of texts, and their labels: None for a text that has none.

        :param sample_weight: How many rows each one counts as. A row of weight 0 is left out.
        :param validation: Texts and labels on which methods that tune the encoder stop early.
            Without them, those methods hold out a tenth of the rows.
        """
        by_class = self.class_weight if isinstance(self.class_weight, dict) else None
        options = self.get_params() | ({} if by_class is None else {"class_weight": None})
        classes, settings = read_classes(options.pop("labels", None)), Settings(**options)
        is_pair = isinstance(validation, tuple | list) and len(validation) == 2
        if validation is not None and not is_pair:
            raise CatError("`validation` is a pair: (texts, labels).")
        if sparse.issparse(X):
            raise CatError("X is a sparse matrix. Pass the texts themselves, with no vectorizer.")
        inputs = as_inputs(X)
        given = [None] * len(inputs) if y is None and classes else _checked_y(y)
        labelled, labels = without_missing(given, len(inputs))
        data = LabelledTexts([], [], "classification", [])
        if inputs and not (labelled.any() or classes):
            raise CatError(
                "Every label is None or NaN. To do without, name the classes: `labels=`."
            )
        if labelled.any() or not inputs:
            data = self._labelled(list(compress(inputs, labelled)), labels)
        if len(data) == 1 and not classes:
            raise CatError("One text (1 sample) is too few to learn from.")
        holds_indices = data.task != "regression" and not data.declared_classes
        names = class_label_names(y) if holds_indices else []
        held = None if validation is None else with_names(self._labelled(*validation), names)
        rows = Corpus(with_names(data, names), held)
        classes = spelt_like(classes, list(rows.labelled.class_counts))
        order: list[Label] = list(names or data.declared_classes)
        if order:  # new classes take the next indices
            order += [one.name for one in classes if one.name not in order]
        # scikit-learn's scorers take `classes_` to be sorted.
        place = order.index if order else lambda name: (isinstance(name, str), name)
        rows = replace(rows, classes=sorted(classes, key=lambda one: place(one.name)))
        check_covers(classes, rows.labelled.class_counts, "y")
        weights = _checked_weights(1 if sample_weight is None else sample_weight, len(inputs))
        rows = replace(rows, unlabelled=list(compress(inputs, ~labelled & (weights > 0))))
        if data and (sample_weight is not None or by_class):
            weights = _row_weights(data, weights[labelled], by_class)
            rows = replace(rows, labelled=rows.labelled.weighted(weights.tolist()))
        model, _, result = train(rows, settings)
        if rows.labelled.weights:  # or the card's counts of rows would mislead
            model.config.training_summary["settings"]["row_weights"] = "given"
        self.model_: BertWithDomainCNN = model
        self.notes_ = with_warning_first(result.notes, result.estimate)
        # Only a 0/1 matrix declares its classes.
        model.config.matrix_columns = order if data.declared_classes else []
        model.config.class_label_names = names
        return self

    @property
    def metrics_(self) -> dict[str, float]:
        """The scores on held-out rows: training's estimate, or those of `hf-cat train --test`."""
        return self._config.training_summary.get("metrics", {})

    def transform(self, X: Texts) -> np.ndarray:
        """The sentence embeddings: the encoder's vector joined with the CNN's."""
        return self._predictor.embeddings(as_inputs(X))

    def explain(self, text: str | tuple[str, str], label: Label | None = None) -> Explanation:
        """Weight each word of one text, or pair, by how the answer changes without it.

        :param label: The class to explain. By default it is the likeliest one.
        """
        names: dict[object, str] = dict(enumerate(self._config.class_label_names))
        return explain(self._predictor, as_inputs([text])[0], names.get(label, label))

    def save_pretrained(self, folder: str | Path) -> None:
        """Write a checkpoint, which replaces an earlier one whole or not at all."""
        model, options = self._model, self.get_params()
        inputs = option_files(options) + input_files(options.get("labels"))
        check_output(folder, overwrite=True, folder=True, inputs=inputs)
        save_checkpoint(model, folder)

    def push_to_hub(self, repo_id: str, *, private: bool = True, **options: object) -> CommitInfo:
        """Upload the model and its card. `options` are such as `token`: see docs/hub.md."""
        return self._model.push_to_hub(repo_id, private=private, **options)

    @classmethod
    def from_pretrained(cls, name: str | Path, **hub_options: object) -> Self:
        """Open a checkpoint or an export. `hub_options` are such as `revision`."""
        model = Export(name) if is_export(locate(name)) else load_checkpoint(name, **hub_options)
        config, summary = model.config, model.config.training_summary
        if config.task not in cls._tasks:
            other = "CatRegressor" if config.task == "regression" else "CatClassifier"
            raise CatError(f"'{name}' is a {config.task} model. Open it with {other}.")
        settings = summary.get("settings", {}) | {"method": summary.get("method", "auto")}
        known = {key: value for key, value in settings.items() if key in cls._get_param_names()}
        # Only the caller can consent to remote code, whatever the checkpoint says.
        known["trust_remote_code"] = bool(hub_options.get("trust_remote_code"))
        # A checkpoint keeps no local path, and fitting again must not fall back on the default.
        estimator = cls(config.encoder_name or "(a local folder: set `encoder`)", **known)
        estimator.model_ = cast(BertWithDomainCNN, model)  # `_model` refuses an export
        estimator.notes_ = []
        return estimator

    @property
    def _model(self) -> BertWithDomainCNN:
        check_is_fitted(self, "model_")
        if isinstance(self.model_, Export):
            raise CatError(
                "This is an ONNX export, which only answers. Open the model it came from."
            )
        return self.model_

    @property
    def _config(self) -> BertWithDomainCNNConfig:
        check_is_fitted(self, "model_")
        return self.model_.config

    @property
    def _predictor(self) -> Predictor:
        check_is_fitted(self, "model_")
        return load_predictor(self.model_)

    @property
    def _n_features_out(self) -> int:
        """What `get_feature_names_out` counts to."""
        return self._predictor.embeddings([]).shape[1]

    def _scores(self, X: Texts) -> np.ndarray:
        scores, cut = self._predictor.scores_and_cut(as_inputs(X))
        for note in cut.notes:
            logger.warning("%s", note)
        return scores

    def _labelled(self, X: Texts, y: Labels) -> LabelledTexts:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, object]:
        # transformers hooks local functions onto an encoder, and those cannot be pickled.
        state = dict(super().__getstate__())
        if isinstance(model := state.get("model_"), BertWithDomainCNN):
            weights = {name: tensor.cpu() for name, tensor in model.state_dict().items()}
            state["model_"] = model.config, weights, model.tokenizer
        return state

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        if isinstance(parts := state.get("model_"), tuple):
            config, weights, tokenizer = parts
            self.model_ = BertWithDomainCNN(config).to(processes.state().device).eval()
            self.model_.load_state_dict(weights)
            self.model_.tokenizer = tokenizer

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array = True, True
        tags.transformer_tags.preserves_dtype = []  # texts go in
        return tags


@dataclass(eq=False, repr=False)
class CatClassifier(ClassifierMixin, _CatEstimator):
    """Classifies texts or pairs. A list of labels for each row, or a 0/1 matrix, is multi-label.

    The parameters are those of `hf-cat train`, described in docs/training.md.
    """

    _tasks = ("classification", "multi_label")

    _: KW_ONLY
    labels: ClassNames = None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        return _label_array(self._config.matrix_columns or self._labels)

    def predict_proba(self, X: Texts) -> np.ndarray:
        return self._widened(self._scores(X))

    def predict(self, X: Texts) -> np.ndarray | list[Target]:
        """A label for each text. Multi-label answers take the form that `fit` was given.

        scikit-learn expects every row to be answered. To abstain, call `hf_cat.predict(self, X)`.
        """
        scores, config = self._scores(X), self._config
        if config.task == "classification":
            return self.classes_[scores.argmax(1)]
        if config.matrix_columns:
            return self._widened(decide(scores, config.task, config.thresholds).astype(int))
        return to_labels(scores, config.task, self._labels, config.thresholds)

    def score(self, X: Texts, y: Labels, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy. A multi-label row is right only when all its labels are."""
        rows = with_names(self._labelled(X, y), self._config.class_label_names)
        scored = score(self._predictor, rows)
        weights = None if sample_weight is None else _checked_weights(sample_weight, len(rows))
        return float(np.average(scored.right, weights=weights))

    @property
    def _labels(self) -> list[Label]:
        """The model knows a ClassLabel by its names, where `y` holds its indices."""
        config = self._config
        indices: dict[Label, Label] = {name: i for i, name in enumerate(config.class_label_names)}
        return [indices.get(label, label) for label in config.labels]

    def _widened(self, table: np.ndarray) -> np.ndarray:
        """The model has no output for a column of zeros, which a rare label is in some folds."""
        if not (columns := self._config.matrix_columns):
            return table
        wide = np.zeros((len(table), len(columns)), table.dtype)
        wide[:, [columns.index(label) for label in self._config.labels]] = table
        return wide

    def _labelled(self, X: Texts, y: Labels) -> LabelledTexts:
        data = from_python(X, y)
        if data.task == "regression":
            if not all(value.is_integer() for value in data.labels):
                raise CatError("These labels are continuous numbers. Use CatRegressor.")
            return from_python(X, y, "classification")
        return data

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class CatRegressor(RegressorMixin, _CatEstimator):
    """Predicts a number for a text or a pair, in the labels' own units.

    The parameters are those of `hf-cat train`, described in docs/training.md.
    """

    _tasks = ("regression",)

    def predict(self, X: Texts) -> np.ndarray:
        return self._scores(X)[:, 0]

    def _labelled(self, X: Texts, y: Labels) -> LabelledTexts:
        return from_python(X, y, "regression")


def _checked_y(y: Labels | None) -> Labels:
    """The wording is scikit-learn's, which its users search for and filter by."""
    if y is None:
        raise CatError("Training requires y to be passed, but the target y is None.")
    if hasattr(y, "__array__") and not isinstance(y, Iterable):
        y = np.asarray(y)
    if getattr(y, "shape", ())[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. It is read as one."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    return y


def _row_weights(
    data: LabelledTexts, weights: np.ndarray, by_class: dict[Label, float] | None
) -> np.ndarray:
    if by_class:
        weights = weights * _class_factors(data, by_class)
    if not MIN_WEIGHT <= weights.max() <= MAX_WEIGHT:
        raise CatError(f"The largest weight is {weights.max():g}. Scale them to average about 1.")
    return np.where(weights < MIN_WEIGHT, 0, weights)


def _class_factors(data: LabelledTexts, by_class: dict[Label, float]) -> np.ndarray:
    if data.task != "classification":
        raise CatError(f"Class weights are for classification, and this task is {data.task}.")
    # A fold may lack a rare class, so an unknown name is a mistake only if a class has no weight.
    classes = data.class_counts.keys()
    if (unknown := by_class.keys() - classes) and classes - by_class.keys():
        raise CatError(f"`class_weight` names {listing(list(unknown))}, which no row has.")
    return _checked_weights([by_class.get(x, 1) for x in data.labels], len(data), "class_weight")


def _checked_weights(given: ArrayLike, rows: int, name: str = "sample_weight") -> np.ndarray:
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise CatError(f"`{name}` must hold numbers: {error}.") from error
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise CatError(f"There are {rows} texts, but `{name}` has shape {weights.shape}.")
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise CatError(
            f"`{name}` must be finite and not negative, but row {bad[0]} has {weights[bad[0]]}."
        )
    if not weights.any():
        raise CatError("Every weight is zero, which leaves no row.")
    return weights


def _label_array(labels: list[Label]) -> np.ndarray:
    """NumPy would turn mixed types into strings."""
    return np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object)
