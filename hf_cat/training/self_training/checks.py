"""When class names and unlabelled rows can be used, and what to say of their use."""

from collections.abc import Iterator, Sequence

from hf_cat.data.class_names import describing_texts
from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label
from hf_cat.data.provenance import MIN_FAIR_ROWS, ask_for_rows
from hf_cat.errors import CatError
from hf_cat.files.table import listing
from hf_cat.training.methods import self_trains
from hf_cat.training.results import SelfTraining
from hf_cat.training.settings import Settings

MIN_POOL = 50  # texts, beside labelled rows
MIN_TEXTS_FOR_NAMES = 5
MIN_SHARE = 0.2  # of an equal share
MAX_ALIKE_PAIRS = 3


def check_classes_without_rows(data: Corpus, settings: Settings) -> None:
    labelled = data.labelled
    if data.classes and labelled.task == "regression":
        raise CatError("--labels names classes, and this task is regression. See --task.")
    if not (bare := [one for one in data.classes if one.name not in labelled.class_counts]):
        return
    problem = f"No row has the label {listing(one.name for one in bare)}"
    if data.has_pairs or not (labelled or labelled.task == "classification"):
        raise CatError(f"{problem}. Pairs and multi-label tasks need labelled rows to start from.")
    if not self_trains(settings):
        raise CatError(f"{problem}. Only the default method can start a class from its name.")
    if not (describing_texts(data.classes) or all(one.examples for one in bare)):
        raise CatError(
            f"{problem}, and the names are codes that say nothing of a text. Give each class a "
            "description or examples, in a YAML file for --labels."
        )
    if not labelled and not settings.self_training:
        raise CatError("With no labelled row, --no-self-training leaves nothing to train on.")
    if not labelled and len(set(data.unlabelled)) < MIN_TEXTS_FOR_NAMES:
        raise CatError(f"Training from names needs at least {MIN_TEXTS_FOR_NAMES} different texts.")


def why_no_self_training(data: Corpus, settings: Settings) -> str | None:
    if not settings.self_training:
        return "self-training is turned off"
    if data.has_pairs or data.labelled.task != "classification":
        kind = "pairs" if data.has_pairs else data.labelled.task.replace("_", "-")
        return f"self-training skips {kind}, where it is not shown to help"
    if not self_trains(settings):
        return "only the auto, frozen and contrastive methods self-train, with the default head"
    if data.labelled and len(data.unlabelled) < MIN_POOL:
        return f"self-training needs at least {MIN_POOL}"
    return None


def notes_on_self_training(
    found: SelfTraining | None, data: Corpus, settings: Settings, classes: Sequence[Label]
) -> Iterator[str]:
    given, counts = len(data.unlabelled), data.labelled.class_counts
    if counts and (bare := [one.name for one in data.classes if one.name not in counts]):
        yield (
            f"No row has the label {listing(bare)}. Such a class starts from its name, and from "
            "any unlabelled texts that the name finds, which are model-labelled. The estimate "
            "says nothing of how well it is found."
        )
    if found is None:
        if given:
            why = why_no_self_training(data, settings) or "they repeat the labelled ones"
            yield f"Unlabelled rows not used: {given:,}, as {why}."
        return
    rows = f"{given:,} unlabelled rows"
    if found.rows < given:
        rows = f"{found.rows:,} of the {rows}"
    if counts and found.mixing_weight:
        yield (
            f"Self-trained on {rows}. The classifier that learned from them has a weight of "
            f"{found.mixing_weight:.0%} in the answers, and the one from your labels has the rest."
        )
    elif counts:
        yield f"Self-training on {rows} did not help out of fold, so it is not used."
    else:
        yield from _notes_on_names(found, classes, rows)


def _notes_on_names(found: SelfTraining, classes: Sequence[Label], rows: str) -> Iterator[str]:
    yield (
        f"The model taught itself from the class names, on {rows}. They are model-labelled, so "
        "there is no estimate of accuracy, and the scores are not calibrated. "
        f"{ask_for_rows(MIN_FAIR_ROWS)}"
    )
    shares = zip(classes, found.shares, strict=True)
    if empty := [label for label, share in shares if share * len(classes) < MIN_SHARE]:
        yield f"Almost no text went to {listing(empty)}. If that is wrong, describe it in --labels."
    for one, other in found.alike[:MAX_ALIKE_PAIRS]:
        yield (
            f"{classes[one]!r} and {classes[other]!r} were given texts so alike that the model can "
            "hardly tell them apart. Merge them, describe them or label a few rows."
        )
