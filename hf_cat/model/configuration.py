from copy import deepcopy
from dataclasses import field
from typing import Any, Literal

from transformers import AutoConfig, PreTrainedConfig

from .errors import CatError
from .recurrent import RecurrentEncoderConfig
from .shared_words import MIN_TEXTS

Json = dict[str, Any]  # an object of a JSON file, such as a config's fields
# As in the rest of hf_cat, which a checkpoint's copy of this folder cannot import.
Label = str | int | float | bool
Task = Literal["classification", "multi_label", "regression"]

FORMAT_VERSION = 3
POOLINGS = ("mean", "first", "pooler", "bilstm", "conv", "last", "max")
# An encoder's authors may also choose these, and join several with "+".
FIXED_POOLINGS = ("mean", "first", "last", "max", "mean_sqrt", "weighted_mean")
ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid")
PAIR_ENCODINGS = ("separate", "together")
PAIR_FEATURES = ("cosine", "difference", "product", "concatenation")
PROBLEM_TYPES: dict[Task, str] = {
    "classification": "single_label_classification",
    "multi_label": "multi_label_classification",
    "regression": "regression",
}


class CustomCodeConfig(PreTrainedConfig):
    """Holds the config of an encoder that has its own code, so that reading it runs none."""

    values: Json = field(default_factory=dict)
    classes: list[type] | None = None  # the config's and the model's, once they are trusted

    def to_dict(self) -> Json:
        return {"transformers_version": None} | deepcopy(self.values)


class BertWithDomainCNNConfig(PreTrainedConfig):
    """The shape of a `BertWithDomainCNN`, and whatever was fitted that is not a tensor."""

    model_type = "hf_cat"
    sub_configs = {"encoder_config": AutoConfig}  # noqa: RUF012
    keys_to_ignore_at_inference = ["sentence_embedding", "hidden_states"]  # noqa: RUF012
    attribute_map = {"hidden_size": "encoder_size"}  # noqa: RUF012

    format_version: int = FORMAT_VERSION

    # Input. The tokenizer writes `prefix text suffix` or `prefix text separator text suffix`.
    max_tokens: int = 256
    prefix_ids: list[int] = field(default_factory=list)
    separator_ids: list[int] = field(default_factory=list)
    suffix_ids: list[int] = field(default_factory=list)
    pad_token_id: int = 0
    pair_encoding: str | None = None
    pair_features: list[str] = field(default_factory=lambda: ["cosine", "difference", "product"])
    pair_token_types: bool = False

    # Encoder branch, off without an `encoder_config`.
    encoder_config: PreTrainedConfig = None
    encoder_name: str | None = None
    encoder_size: int = 0
    layers: list[int] = field(default_factory=lambda: [-1])
    pooling: str = "mean"
    pooling_size: int = 256
    normalize: bool = True
    adapter_size: int = 0

    # CNN branch, off without `filter_sizes` or `ngram_buckets`.
    filter_sizes: list[int] = field(default_factory=lambda: [3, 4, 5])
    num_filters: int = 128
    word_size: int = 128
    num_words: int = 0
    # "shared" keeps nothing that only a few rows have, and "full" keeps every word, as the papers
    # do. A model with neither was saved before there was a choice, and its tables hold rare words.
    vocabulary: str | None = None
    num_pieces: int = 0
    piece_vectors: bool = True
    alpha: float = 1.0

    # Head.
    dropout: float = 0.1
    classes: list[Label] | None = None
    matrix_columns: list[Label] = field(default_factory=list)  # if the labels came as a 0/1 matrix
    class_label_names: list[str] = field(default_factory=list)  # if as a ClassLabel's indices
    thresholds: list[float] | None = None
    target_mean: float = 0.0
    target_scale: float = 1.0

    # Provenance: the columns that `predict` and `evaluate` read, and the facts for the model card.
    text_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    label_codes: dict[str, Label] = field(default_factory=dict)  # what files write for each class
    training_summary: Json = field(default_factory=dict)

    # The encoder as its authors meant it.
    encoder_revision: str | None = None  # the commit, if it came from the Hub
    encoder_license: dict[str, str] = field(default_factory=dict)  # as its card gives it
    encoder_code: list[str] = field(default_factory=list)  # its classes, if it has its own
    prompt_ids: list[int] = field(default_factory=list)  # after the prefix, for the encoder alone
    pooling_start: int = 0  # leading tokens that the pooling skips, to leave a prompt out
    projection: list[Json] = field(default_factory=list)  # steps after the pooling

    # Abstaining, and the cascade: a distilled model's config, and the score at which it answers.
    min_confidence: float = 0.0
    familiarity: dict[str, int] = field(default_factory=dict)  # the shape of that module
    cascade: Json = field(default_factory=dict)
    cascade_threshold: float = 0.0

    # The encoder reads a longer text in windows of this many tokens. With 0, it reads one.
    window: int = 0
    # The CNN branch's linear path: its hash buckets, and its outputs.
    ngram_buckets: int = 0
    ngram_size: int = 0
    # Whether the filters read tokens, and not words, as a distilled model's do.
    reads_tokens: bool = False

    def __post_init__(self, **kwargs: object) -> None:
        if self.format_version > FORMAT_VERSION:
            raise CatError(
                f"This checkpoint has format version {self.format_version}, and this hf_cat reads "
                f"up to version {FORMAT_VERSION}. Upgrade hf_cat to open it."
            )
        self._check_choices()
        if isinstance(self.encoder_config, dict):
            self.encoder_config = (
                CustomCodeConfig(values=self.encoder_config)
                if self.encoder_code
                else _encoder_config(**self.encoder_config)
            )
        super().__post_init__(**kwargs)
        self.problem_type: str = self.problem_type or (
            "regression" if self.num_labels == 1 else "single_label_classification"
        )

    def __setattr__(self, name: str, value: Any) -> None:
        """`classes` and `id2label` name the same things, so the one that is set last decides."""
        super().__setattr__(name, value)
        if name == "classes" and value is not None:
            self.id2label = dict(enumerate(map(str, value)))
        elif name == "id2label" and value is not None:
            names = {int(index): label for index, label in value.items()}
            super().__setattr__(name, names)
            self.label2id = {label: index for index, label in names.items()}
            if self.classes and dict(enumerate(map(str, self.classes))) != names:
                self.classes, self.matrix_columns, self.class_label_names = None, [], []

    def _check_choices(self) -> None:
        if not set(self.pooling.split("+")) <= set(FIXED_POOLINGS):
            check_choice("pooling", self.pooling, POOLINGS)
        for step in self.projection:
            check_choice("activation", step.get("activation", "Identity"), ACTIVATIONS)
        if self.vocabulary is not None:
            check_choice("vocabulary", self.vocabulary, ("shared", "full"))
        if self.pair_encoding is not None:
            check_choice("pair encoding", self.pair_encoding, PAIR_ENCODINGS)
        for feature in self.pair_features or [""]:
            check_choice("pair feature", feature, PAIR_FEATURES)
        if not 0 <= self.dropout < 1:
            raise CatError(f"Dropout must be at least 0 and below 1, not {self.dropout}.")

    @property
    def labels(self) -> list[Label]:
        """The classes in the order of the logits, with the types that they had in the data."""
        names: list[Label] = [self.id2label[index] for index in range(self.num_labels)]
        return self.classes if self.classes and list(map(str, self.classes)) == names else names

    @property
    def task(self) -> Task:
        return next(task for task, kind in PROBLEM_TYPES.items() if kind == self.problem_type)

    @property
    def has_cnn(self) -> bool:
        return bool(self.filter_sizes or self.ngram_buckets)

    @property
    def filtered_size(self) -> int:
        """How many features the CNN has, besides its n-gram path's."""
        return self.num_filters * len(self.filter_sizes) + self.word_size * self.reads_tokens

    @property
    def exposes_rare_words(self) -> bool:
        """Whether it has tables, or a small class's mean, from before `vocabulary` was a choice."""
        if self.cascade and type(self)(**self.cascade).exposes_rare_words:
            return True
        counts = self.training_summary.get("class_counts", [])
        has_small_mean = self.familiarity and any(0 < count < MIN_TEXTS for count in counts)
        return self.vocabulary is None and bool(self.num_words or self.ngram_size or has_small_mean)

    @property
    def sides(self) -> int:
        """How many token sequences one input becomes."""
        return 2 if self.pair_encoding == "separate" else 1


def _encoder_config(model_type: str, **values: object) -> PreTrainedConfig:
    if model_type == RecurrentEncoderConfig.model_type:  # which `AutoConfig` may not know
        return RecurrentEncoderConfig(**values)
    return AutoConfig.for_model(model_type, **values)


def check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise CatError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")
