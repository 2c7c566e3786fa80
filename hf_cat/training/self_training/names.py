"""What the classes' names and descriptions say. That counts for something when rows are few."""

import re
from collections.abc import Sequence

from hf_cat.data.named_classes import NamedClass
from hf_cat.features.batching import Ids
from hf_cat.features.sequences import Sequences
from hf_cat.inference.tokenization import Tokenizer, tokenize
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.training.examples import Examples

ClassTexts = Sequence[Sequence[Ids]]  # some sequences for each class, or none at all


def describing_texts(classes: Sequence[NamedClass]) -> list[list[str]]:
    """Each class's name and description. Nothing, if any class has only a code."""
    names = [as_words(str(one.name)) for one in classes]
    heads = [[name] for name in names] if are_meaningful(names) else [[] for _ in names]
    texts = [
        head + [one.description] * bool(one.description)
        for head, one in zip(heads, classes, strict=True)
    ]
    return texts if all(texts) else []


def as_sequences(
    texts: Sequence[Sequence[str]], tokenizer: Tokenizer, config: BertWithDomainCNNConfig
) -> ClassTexts:
    if config.pair_encoding or not any(texts):
        return []
    flat = Sequences.of(tokenize([x for own in texts for x in own], tokenizer, config), config)
    sequences = (flat.ids[i] for i in flat.of_input[:, 0])
    return [[next(sequences) for _ in own] for own in texts]


def with_class_texts(examples: Examples, texts: ClassTexts) -> Examples:
    """The new examples belong to no row, so no estimate scores them."""
    every, known = [ids for own in texts for ids in own], set(examples.sequences)
    # A name that is also a row's text would put that row on both sides of a fold.
    new = {
        ids: label
        for label, own in enumerate(texts)
        for ids in own
        if ids not in known and every.count(ids) == 1
    }
    return examples.with_extra(list(new), list(new.values())) if new else examples


def as_words(name: str) -> str:
    return re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", name)


def are_meaningful(names: list[str]) -> bool:
    """False for codes such as 1, B, True or LABEL_0."""
    letters = [re.sub(r"[\W\d]", "", name).lower() for name in names]
    codes = {"true", "false", "yes", "no"}
    wordy = [(len(name) > 2 or not name.isascii()) and name not in codes for name in letters]
    # A short name such as "HR" among longer ones is a word too.
    return 2 * sum(wordy) > len(names) and all(letters) and len(set(letters)) == len(names)
