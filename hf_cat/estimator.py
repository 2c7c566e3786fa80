"""scikit-learn estimators."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from hf_cat.compute import processes
from hf_cat.data.arrays import as_inputs, class_label_names, from_python, with_names
from hf_cat.data.labelled import LabelledTexts
from hf_cat.errors import CatError
from hf_cat.hub.checkpoint import load_checkpoint, save_checkpoint
from hf_cat.inference.explanation import Explanation, explain
from hf_cat.inference.predictor import Predictor
from hf_cat.metrics.scored import decide, to_labels
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings


class _CatEstimator(BaseEstimator):
    _tasks: tuple[str, ...]

    def __init__(
        self,
        encoder: str | None = None,
        *,
        method: str = "auto",
        preset: str | None = None,
        seed: int = 0,
        max_length: int | None = None,
        class_weight: str | None = None,
        cross_validate: bool = False,
        cache: bool = True,
        pooling: str | None = None,
        pair_encoding: str = "separate",
        pair_features: str | tuple[str, ...] = Settings.pair_features,
        use_cnn: bool = True,
        word_vectors: str = "encoder",
        static_word_vectors: bool = False,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        lora_rank: int | None = None,
        gradual_unfreezing: bool = False,
    ) -> None:
        self.encoder = encoder
        self.method = method
        self.preset = preset
        self.seed = seed
        self.max_length = max_length
        self.class_weight = class_weight
        self.cross_validate = cross_validate
        self.cache = cache
        self.pooling = pooling
        self.pair_encoding = pair_encoding
        self.pair_features = pair_features
        self.use_cnn = use_cnn
        self.word_vectors = word_vectors
        self.static_word_vectors = static_word_vectors
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.lora_rank = lora_rank
        self.gradual_unfreezing = gradual_unfreezing

    def fit(self, X: Any, y: Any, *, validation: tuple[Any, Any] | None = None) -> Self:
        """Train on texts, or 2-tuples of texts, and their labels.

        :param validation: Texts and labels on which methods that tune the encoder stop early.
            Without them, those methods hold out a tenth of the rows.
        """
        # Search grids are often NumPy arrays, and an encoder is often a `Path`.
        settings = Settings(**{name: _plain(value) for name, value in self.get_params().items()})
        if not (
            validation is None or (isinstance(validation, tuple | list) and len(validation) == 2)
        ):
            raise CatError("`validation` is a pair: (texts, labels).")
        data = self._labelled(X, y)
        holds_indices = data.task != "regression" and not data.declared_classes
        names = class_label_names(y) if holds_indices else []
        held = None if validation is None else with_names(self._labelled(*validation), names)
        trained = train(with_names(data, names), settings, held)
        self.model_: BertWithDomainCNN = trained.model
        self.notes_ = trained.notes
        # Only a 0/1 matrix declares its classes.
        self.model_.config.matrix_columns = list(data.declared_classes)
        self.model_.config.class_label_names = names
        return self

    @property
    def metrics_(self) -> dict[str, float]:
        """The scores on held-out rows: training's estimate, or those of `hf-cat train --test`."""
        return self._predictor().config.training_summary.get("metrics", {})

    def transform(self, X: Any) -> np.ndarray:
        """The sentence embeddings: the encoder's vector joined with the CNN's."""
        return self._predictor().embeddings(as_inputs(X))

    def explain(self, text: str | tuple[str, str], label: Any = None) -> Explanation:
        """Weight each word of one text, or pair, by how the answer changes without it.

        :param label: The class to explain. By default it is the likeliest one.
        """
        predictor = self._predictor()
        label = dict(enumerate(predictor.config.class_label_names)).get(label, label)
        return explain(predictor, as_inputs([text])[0], label)

    def save_pretrained(self, folder: str | Path) -> None:
        """Write a checkpoint, which replaces an earlier one whole or not at all."""
        save_checkpoint(self._predictor().model, folder)

    def push_to_hub(self, repo_id: str, *, private: bool = True, **options: Any) -> Any:
        """Upload the model and its card. `options` are such as `token`: see docs/hub.md."""
        return self._predictor().model.push_to_hub(repo_id, private=private, **options)

    @classmethod
    def from_pretrained(cls, name: str | Path, **hub_options: Any) -> Self:
        """Open a checkpoint from a folder or the Hub. `hub_options` are such as `revision`."""
        model = load_checkpoint(name, **hub_options)
        config, summary = model.config, model.config.training_summary
        if config.task not in cls._tasks:
            other = "CatRegressor" if config.task == "regression" else "CatClassifier"
            raise CatError(f"'{name}' is a {config.task} model. Open it with {other}.")
        settings = summary.get("settings", {}) | {"method": summary.get("method", "auto")}
        known = {key: value for key, value in settings.items() if key in cls._get_param_names()}
        # A checkpoint keeps no local path, and fitting again must not fall back on the default.
        estimator = cls(config.encoder_name or "(a local folder: set `encoder`)", **known)
        estimator.model_, estimator.notes_ = model, []
        return estimator

    def _predictor(self) -> Predictor:
        check_is_fitted(self, "model_")
        return Predictor(self.model_)

    def _labelled(self, X: Any, y: Any) -> LabelledTexts:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        # transformers hooks local functions onto an encoder, and those cannot be pickled.
        state = dict(super().__getstate__())
        if (model := state.get("model_")) is not None:
            weights = {name: tensor.cpu() for name, tensor in model.state_dict().items()}
            state["model_"] = model.config, weights, model.tokenizer
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            config, weights, tokenizer = state["model_"]
            self.model_ = BertWithDomainCNN(config).to(processes.state().device).eval()
            self.model_.load_state_dict(weights)
            self.model_.tokenizer = tokenizer

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array = True, True
        return tags


class CatClassifier(ClassifierMixin, _CatEstimator):
    """Classifies texts or pairs. A list of labels for each row, or a 0/1 matrix, is multi-label.

    The parameters are those of `hf-cat train`, described in docs/training.md.
    """

    _tasks = ("classification", "multi_label")

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        return _label_array(self._matrix_columns or self._labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._widened(self._predictor().scores(as_inputs(X)))

    def predict(self, X: Any) -> Any:
        """A label for each text. Multi-label answers take the form that `fit` was given."""
        scores, config = self._predictor().scores(as_inputs(X)), self.model_.config
        if config.task == "classification":
            return self.classes_[scores.argmax(1)]
        if self._matrix_columns:
            return self._widened(decide(scores, config.task, config.thresholds).astype(int))
        return to_labels(scores, config.task, self._labels, config.thresholds)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. A multi-label row is right only when all its labels are."""
        predictor = self._predictor()
        scored = predictor.scored(
            with_names(self._labelled(X, y), predictor.config.class_label_names)
        )
        return float(np.average(scored.right, weights=sample_weight))

    @property
    def _labels(self) -> list[Any]:
        """The model knows a ClassLabel by its names, where `y` holds its indices."""
        config = self._predictor().config
        indices = {name: index for index, name in enumerate(config.class_label_names)}
        return [indices.get(label, label) for label in config.labels]

    @property
    def _matrix_columns(self) -> list[Any]:
        return self._predictor().config.matrix_columns

    def _widened(self, table: np.ndarray) -> np.ndarray:
        """The model has no output for a column of zeros, which a rare label is in some folds."""
        if not (columns := self._matrix_columns):
            return table
        wide = np.zeros((len(table), len(columns)), table.dtype)
        wide[:, [columns.index(label) for label in self.model_.config.labels]] = table
        return wide

    def _labelled(self, X: Any, y: Any) -> LabelledTexts:
        data = from_python(X, y)
        if data.task == "regression":
            if not all(value.is_integer() for value in data.labels):
                raise CatError("These labels are continuous numbers. Use CatRegressor.")
            return from_python(X, y, "classification")
        return data


class CatRegressor(RegressorMixin, _CatEstimator):
    """Predicts a number for a text or a pair, in the labels' own units.

    The parameters are those of `hf-cat train`, described in docs/training.md.
    """

    _tasks = ("regression",)

    def predict(self, X: Any) -> np.ndarray:
        return self._predictor().scores(as_inputs(X))[:, 0]

    def _labelled(self, X: Any, y: Any) -> LabelledTexts:
        return from_python(X, y, "regression")


def _label_array(labels: list[Any]) -> np.ndarray:
    """NumPy would turn mixed types into strings."""
    return np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Path) else value
