"""Tiny random encoders with real tokenizers, and made-up rows, for tests and toy runs."""

import json
import random
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

from hf_cat.data.labelled import Input, LabelledTexts, as_record
from hf_cat.data.public import PUBLIC
from hf_cat.tasks import Task

PAIRS = ("stsb", "sick", "quora", "mrpc")  # the public data sets that have them
TOPICS = {
    "food": ["pizza", "soup", "bread", "salad", "cheese"],
    "sport": ["goal", "tennis", "match", "coach", "league"],
    "weather": ["rain", "storm", "sunny", "cloud", "frost"],
}
FILLER = [
    "the",
    "a",
    "was",
    "very",
    "today",
    "we",
    "saw",
    "some",
    "good",
    "bad",
    "and",
    "it",
    "with",
]
WORDS = [*FILLER, *(word for words in TOPICS.values() for word in words)]

SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}
POSITIONS = {"max_position_embeddings": 66}
# family: (model class, its tokenizer's kind, its config)
FAMILIES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "bert": ("BertModel", "wordpiece", SIZES | POSITIONS),
    "roberta": ("RobertaModel", "bpe", SIZES | POSITIONS | {"type_vocab_size": 1}),
    "distilbert": (
        "DistilBertModel",
        "wordpiece",
        {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 48} | POSITIONS,
    ),
    "modernbert": (
        "ModernBertModel",
        "bpe",
        SIZES | POSITIONS | {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2},
    ),
    "deberta-v2": (
        "DebertaV2Model",
        "unigram",
        SIZES | POSITIONS | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    ),
    "mpnet": ("MPNetModel", "wordpiece", SIZES | POSITIONS),
    "xlm-roberta": ("XLMRobertaModel", "unigram", SIZES | POSITIONS | {"type_vocab_size": 1}),
    "t5": (
        "T5EncoderModel",
        "unigram",
        {"d_model": 32, "num_layers": 2, "num_heads": 2, "d_kv": 16, "d_ff": 48},
    ),
}
SPECIAL = {"cls_token": "[CLS]", "pad_token": "[PAD]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
TEMPLATES = {
    "bert": ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"),
    "roberta": ("[CLS] $A [SEP]", "[CLS] $A [SEP] [SEP] $B [SEP]"),
    "t5": ("$A [SEP]", "$A [SEP] $B [SEP]"),
}
TEMPLATES |= {"mpnet": TEMPLATES["roberta"], "xlm-roberta": TEMPLATES["roberta"]}


def tiny_encoder(folder: Path, family: str = "bert") -> str:
    """Save an encoder of this family, unless the folder has one already, and give its name."""
    if not (folder / "config.json").exists():
        class_name, kind, sizes = FAMILIES[family]
        tokenizer = tiny_tokenizer(kind, family)
        model_class = getattr(transformers, class_name)
        ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
        config = model_class.config_class(vocab_size=len(tokenizer), **ids, **sizes)
        tokenizer.save_pretrained(folder)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            model_class(config).save_pretrained(folder)
    return str(folder)


def tiny_tokenizer(kind: str, family: str = "bert") -> Any:
    tokenizer = {"wordpiece": _wordpiece, "bpe": _bpe, "unigram": _unigram}[kind](
        list(SPECIAL.values())
    )
    single, pair = TEMPLATES.get(family, TEMPLATES["bert"])
    tokenizer.post_processor = processors.TemplateProcessing(
        single, pair, [("[CLS]", 0), ("[SEP]", 2)]
    )
    inputs = ["input_ids", *["token_type_ids"] * (family == "bert"), "attention_mask"]
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, model_max_length=64, model_input_names=inputs, **SPECIAL
    )


def toy_rows(
    count: int, task: Task = "classification", *, pairs: bool = False, seed: int = 0
) -> LabelledTexts:
    """Rows whose labels follow from their topic words, so that a tiny model can learn them."""
    rng = random.Random(seed)

    def text(*topics: str) -> str:
        words = rng.choices(FILLER, k=rng.randint(0, 3) if pairs else rng.randint(2, 6))
        words += [word for topic in topics for word in rng.sample(TOPICS[topic], 4 if pairs else 2)]
        return " ".join(rng.sample(words, len(words)))

    def row(index: int) -> tuple[Input, Any]:
        topic = list(TOPICS)[index % len(TOPICS)]
        if pairs:
            same = index % 2 == 0
            other = topic if same else rng.choice(sorted(TOPICS.keys() - {topic}))
            labels = {
                "classification": "same" if same else "different",
                "regression": 1.0 + 3.5 * same,
            }
            return (text(topic), text(other)), labels.get(task, sorted({topic, other}))
        if task == "multi_label":
            topics = sorted(rng.sample(list(TOPICS), rng.randint(0, 2)))
            return text(*topics), topics
        value = 1000 + 250 * (index % len(TOPICS)) + rng.gauss(0, 20)
        return text(topic), topic if task == "classification" else value

    inputs, labels = zip(*map(row, range(count)), strict=True)
    return LabelledTexts(list(inputs), list(labels), task, list(range(1, count + 1)))


def _wordpiece(special: list[str]) -> Tokenizer:
    letters = list(string.ascii_lowercase + string.digits)
    pieces = [
        *special,
        *letters,
        *(f"##{x}" for x in letters),
        *string.punctuation,
        *WORDS,
        "##ing",
    ]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.BertPreTokenizer(),
        decoders.WordPiece(),
    )
    return tokenizer


def _bpe(special: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([" " + " ".join(WORDS)], trainer)
    return tokenizer


def _unigram(special: list[str]) -> Tokenizer:
    characters = "▁" + string.ascii_letters + string.digits + string.punctuation
    pieces = [*special, *characters, *(f"▁{word}" for word in WORDS), "ing"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    return tokenizer


def write_toy_data(folder: Path, names: Iterable[str]) -> None:
    """Made-up rows under the names of public data sets, as HF_CAT_DATA has those."""
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for seed, (split, count) in enumerate({"train": 300, "test": 60, "oos": 20}.items()):
            rows = toy_rows(count, PUBLIC[name].labels["label"], pairs=name in PAIRS, seed=seed)
            records = (
                as_record(item) | {"label": label, "llm_label": label}
                for item, label in zip(rows.inputs, rows.labels, strict=True)
            )
            lines = "".join(json.dumps(record) + "\n" for record in records)
            (folder / name / f"{split}.jsonl").write_text(lines)
