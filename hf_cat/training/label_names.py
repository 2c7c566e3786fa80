"""Each class's name, as one more example of it. That counts for something when rows are few."""

import re
from dataclasses import replace

import torch

from hf_cat.compute.sequences import Sequences
from hf_cat.inference.tokenization import Tokenizer, tokenize
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.training.examples import Examples


def with_label_names(
    examples: Examples, tokenizer: Tokenizer, config: BertWithDomainCNNConfig
) -> Examples:
    """The new examples belong to no row, so no estimate scores them."""
    names = [as_words(str(label)) for label in config.labels]
    if not are_meaningful(names):
        return examples
    named = Sequences.of(tokenize(names, tokenizer, config), config)
    sequences, known = [named.ids[i] for i in named.of_input[:, 0]], set(examples.sequences)
    # A name that is also a row's text would put that row on both sides of a fold.
    new = [i for i, ids in enumerate(sequences) if ids not in known and sequences.count(ids) == 1]
    return replace(
        examples,
        sequences=examples.sequences + [sequences[i] for i in new],
        inputs=torch.cat([examples.inputs, len(known) + torch.arange(len(new))[:, None]]),
        targets=torch.cat([examples.targets, torch.eye(len(names))[new]]),
        groups=torch.cat([examples.groups, len(examples) + torch.arange(len(new))]),
        weights=torch.cat([examples.weights, torch.ones(len(new))]),
    )


def as_words(name: str) -> str:
    return re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", name)


def are_meaningful(names: list[str]) -> bool:
    """False for codes such as 1, B, True or LABEL_0."""
    letters = [re.sub(r"[\W\d]", "", name).lower() for name in names]
    codes = {"true", "false", "yes", "no"}
    wordy = all((len(name) > 2 or not name.isascii()) and name not in codes for name in letters)
    return wordy and len(set(letters)) == len(names)
