"""Refuse what cannot be trained, before any model loads, and point out what may surprise."""

from collections.abc import Iterator, Sequence

from transformers import PreTrainedTokenizerBase

from hf_cat.data.labelled import LabelledTexts, check_size
from hf_cat.errors import CatError
from hf_cat.estimation.thresholds import MIN_ANSWERED_ROWS
from hf_cat.model.pieces import UNSPACED
from hf_cat.tasks import Task
from hf_cat.training.examples import Examples
from hf_cat.training.methods import METHODS, can_contrast, uses_validation
from hf_cat.training.settings import MULTILINGUAL_ENCODER, PRESETS, Settings

MAX_TRAINING_CELLS = 20_000_000  # rows times classes
MAX_UNKNOWN = 0.05  # of tokens
MAX_TOKENS_PER_CHARACTER = 0.75  # for words in a spaced script; English takes about 0.25


def check_trainable(data: LabelledTexts, settings: Settings, named_classes: int = 0) -> None:
    classes = named_classes or len(data.class_counts)
    if data.task == "regression":
        if len(set(data.labels)) < 2:
            raise CatError("Every row has the same value, so there is nothing to learn.")
    elif classes < (1 if data.task == "multi_label" else 2):
        found = ", ".join(map(repr, data.class_counts)) or "none"
        raise CatError(f"Training needs at least two classes, and the data has only: {found}.")
    check_size(len(data), classes, MAX_TRAINING_CELLS)
    fine_tunes = METHODS[settings.method].fine_tunes
    min_texts = 3 if fine_tunes or settings.head == "dev" or settings.cross_validate else 2
    texts = len(set(data.inputs)) + (named_classes if min_texts == 2 else 0)
    if texts < min_texts:
        raise CatError(f"Training this way needs at least {min_texts} different texts.")
    check_class_weight(settings, data.task)
    if settings.target_precision and (data.task == "regression" or len(data) < MIN_ANSWERED_ROWS):
        raise CatError(f"--target-precision needs classes, and {MIN_ANSWERED_ROWS} labelled rows.")
    if settings.method == "contrastive" and not can_contrast(data):
        raise CatError("The contrastive method classifies labelled single texts. Try auto.")
    if settings.method == "contrastive" and settings.head_needs_validation:
        raise CatError("With the paper's preset or a learned pooling, try joint, not contrastive.")
    if settings.method == "cnn" and not settings.use_cnn:
        raise CatError("The cnn method needs the CNN.")
    for option in ("lora_rank", "gradual_unfreezing", "checkpoints"):
        if getattr(settings, option) and not fine_tunes:
            raise CatError(
                f"The option '{option.replace('_', ' ')}' is for a method that tunes the encoder, "
                f"such as joint, not for {settings.method}."
            )


def check_class_weight(settings: Settings, task: Task) -> None:
    if settings.class_weight and task != "classification":
        raise CatError(f"Class weights are for classification, and this task is {task}.")


def notes_on(data: LabelledTexts, examples: Examples, max_tokens: int) -> Iterator[str]:
    if examples.rows_cut:
        yield (
            f"{examples.rows_cut:,} of {len(data):,} rows exceed {max_tokens} "
            "tokens and were cut. --max-length raises the limit."
        )
    if repeats := len(data) - len(examples.groups[examples.of_row].unique()):
        yield (
            f"{repeats:,} of {len(data):,} rows are repeats or near-duplicates of another, as far "
            "as the model reads. No estimate scores a row with a model that trained on its "
            "near-duplicate."
        )
    if lone := [label for label, count in data.class_counts.items() if count == 1]:
        names = ", ".join(map(repr, lone[:5])) + (" and more" if len(lone) > 5 else "")
        yield f"Only one row has the label {names}. The estimate says little about such a class."


def unused_settings(settings: Settings, has_pairs: bool) -> list[str]:
    """Those that are set, and that this method on this data has no use for."""
    method = METHODS[settings.method]
    has_encoder = method.architecture.has_encoder
    has_cnn = settings.use_cnn and method.architecture.has_cnn
    steps = method.encoder_training != "none" or (has_encoder and settings.learns_pooling)
    needs = {
        ("pooling", "prompt"): has_encoder,
        ("word_vectors", "static_word_vectors"): has_cnn,
        ("pair_encoding", "pair_features"): has_pairs,
        ("epochs", "batch_size", "learning_rate"): steps,
    }
    changed = settings.changed()
    return [name for names, met in needs.items() if not met for name in names if name in changed]


def notes_on_unused(settings: Settings, has_pairs: bool, has_validation: bool) -> Iterator[str]:
    if has_validation and not uses_validation(settings):
        yield f"The validation rows were not used: {settings.method} chooses out of fold."
    preset = PRESETS.get(settings.preset or "", {})
    unused = unused_settings(settings, has_pairs)
    if given := [name for name in unused if getattr(settings, name) != preset.get(name)]:
        names = ", ".join(given).replace("_", " ")
        yield f"These options do not apply to the {settings.method} method on this data: {names}."


def tokenizer_trouble(texts: Sequence[str], tokenizer: PreTrainedTokenizerBase) -> str | None:
    """A warning if the tokenizer does not know the text's script, or spells it letter by letter."""
    texts = [text[:500] for text in texts[:: max(1, len(texts) // 500)]]
    ids = [
        i
        for row in tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        for i in row
    ]
    words = [
        word for text in texts for word in text.split() if word.isalpha() and not word.isascii()
    ]
    pieces = len(tokenizer.tokenize(" ".join(words), verbose=False))
    letters = sum(map(len, words))
    limit = 1.5 if UNSPACED.search("".join(words)) else MAX_TOKENS_PER_CHARACTER
    unknown = ids.count(tokenizer.unk_token_id) > MAX_UNKNOWN * len(ids)
    if unknown or (pieces > limit * letters and pieces > len(ids) / 2):
        return (
            "The encoder cannot tokenise much of this text, which costs accuracy. "
            f"Try a multilingual one, such as {MULTILINGUAL_ENCODER}."
        )
    return None
