"""One suite over every shape of the model: each encoder family, pooling, pair head and branch."""

import copy
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize
from transformers import pipeline

from hf_cat import BertWithDomainCNN
from hf_cat.data.labelled import halves
from hf_cat.hub.checkpoint import load_checkpoint
from hf_cat.inference.scores import to_scores
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.legacy.convert import GENSEN
from hf_cat.model.building import seeded
from hf_cat.model.configuration import PAIR_ENCODINGS, PAIR_FEATURES, POOLINGS
from hf_cat.model.recurrent import RecurrentEncoder, RecurrentEncoderConfig
from recipes.tiny import FAMILIES, WORDS

LONG = " ".join(WORDS * 8)
TEXTS = [
    "the pizza was very good",
    "",
    "a",
    LONG,
    "rain [SEP] goal [PAD]",
    "Unheard-of café 😀!",
    " ",
]
PAIRS = [*zip(TEXTS, TEXTS[3:] + TEXTS[:3], strict=True), (LONG, LONG[4:]), ("", ""), ("a", "a")]
WINDOWS = {"max_tokens": 250, "window": 64}
NGRAMS = WINDOWS | {"ngram_buckets": 64, "ngram_size": 3}
APART = {"pair_encoding": "separate"}

VARIANTS = {
    **{family: (family, {"max_tokens": 64}) for family in FAMILIES},  # one window
    **{f"{f}-{how}": (f, {"pair_encoding": how}) for f in FAMILIES for how in PAIR_ENCODINGS},
    **{f"{family}-adapters": (family, {"adapter_size": 4}) for family in FAMILIES},
    **{name: ("bert", APART | {"pair_features": [name]}) for name in PAIR_FEATURES},
    **{name: ("bert", {"pooling": name}) for name in POOLINGS[1:]},
    **{f"{name}-separate": ("bert", APART | {"pooling": name}) for name in POOLINGS[1:]},
    "bilstm-together": ("roberta", {"pooling": "bilstm", "pair_encoding": "together"}),
    "cnn-alone": ("bert", {"use_encoder": False}),
    "cnn-alone-separate": ("roberta", APART | {"use_encoder": False}),
    "encoder-alone": ("bert", {"filter_sizes": []}),
    **{f"{family}-windows": (family, WINDOWS) for family in FAMILIES},
    "n-grams": ("roberta", NGRAMS),
    "n-grams-alone": ("bert", NGRAMS | {"filter_sizes": []}),
    "random-vectors": ("bert", {"word_vectors": "random"}),
    "recurrent": ("recurrent", {}),
    "recurrent-separate": ("recurrent", APART),
    "multi-label": ("bert", {"labels": [["b", "c"], ["a"]]}),
    "regression": (
        "bert",
        {"problem_type": "regression", "labels": [0.5], "target_mean": 1e3, "target_scale": 50.0},
    ),
}


def save_recurrent_encoder(folder):
    words = [*GENSEN.special_tokens, *WORDS]
    config = RecurrentEncoderConfig(
        vocab_size=len(words), word_sizes=[6], state_sizes=[4], cell="gru", pooling="last"
    )
    RecurrentEncoder(config).save_pretrained(folder)
    GENSEN.tokenizer(words).save_pretrained(folder)


@pytest.fixture(scope="module")
def variants(encoders, tmp_path_factory):
    """`variants(name)` is a model with random weights, saved, whose encoder's folder is gone."""

    @cache
    def build(name):
        family, options = VARIANTS[name]
        root = tmp_path_factory.mktemp("variant")
        small = {"word_size": 8, "num_filters": 4, "pooling_size": 7, "labels": ["x", "y", "z"]}
        with seeded(0), torch.no_grad():
            if family == "recurrent":
                save_recurrent_encoder(root / "encoder")
            else:
                shutil.copytree(encoders(family), root / "encoder")
            model = BertWithDomainCNN.from_encoder(root / "encoder", WORDS, **small | options)
            # Parts that start at or near zero would be lost without anyone noticing.
            for part, weight in model.named_parameters():
                if not part.startswith("encoder."):
                    weight.normal_(std=0.3)
            for buffer in model.cnn.ngrams.buffers() if model.config.ngram_size else ():
                buffer.uniform_()
            model.classifier.mean.normal_(std=0.1)
            model.classifier.scale.uniform_(0.5, 1.5)
        model.config.alpha = 0.3
        shutil.rmtree(root / "encoder")
        model.save_pretrained(root / "model")
        inputs = PAIRS if model.config.pair_encoding else TEXTS
        scores = torch_predictor(model).scores(inputs)
        return SimpleNamespace(model=model, folder=root / "model", inputs=inputs, scores=scores)

    return build


@pytest.fixture(params=VARIANTS)
def variant(request, variants):
    return variants(request.param)


def columns(inputs):
    return [list(column) for column in zip(*map(halves, inputs), strict=True)]


def for_pipeline(inputs):
    return [x if isinstance(x, str) else {"text": x[0], "text_pair": x[1]} for x in inputs]


def from_pipeline(answers, config):
    by_label = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
    return [[row[str(label)] for label in config.labels] for row in by_label]


@torch.no_grad()
def forward(model, inputs, **options):
    batch = model.tokenizer(*columns(inputs), padding=True, return_tensors="pt", **options)
    return to_scores(model(**batch).logits, model.config.task)


def assert_same(actual, expected, message=""):
    np.testing.assert_allclose(actual, expected, atol=1e-5, rtol=1e-6, err_msg=message)


def test_scores_are_finite_and_depend_on_the_text(variant):
    assert np.isfinite(variant.scores).all()
    assert np.abs(variant.scores[0] - variant.scores[2]).max() > 1e-4


def test_padding_and_batching_never_matter(variant):
    model, inputs = variant.model, variant.inputs
    assert_same(forward(model, inputs, padding_side="right"), variant.scores)
    assert_same(forward(model, inputs, padding_side="left"), variant.scores)
    assert_same(np.concatenate([forward(model, [item]) for item in inputs]), variant.scores)


def test_the_stock_pipeline_agrees(variant):
    classify, config = pipeline("text-classification", str(variant.folder)), variant.model.config
    inputs = for_pipeline(variant.inputs)
    assert_same(from_pipeline(classify(inputs, batch_size=4, top_k=None), config), variant.scores)
    assert_same([answer["score"] for answer in classify(inputs)], variant.scores.max(1))


def test_survives_saving_and_loading_twice(variant, tmp_path):
    load_checkpoint(variant.folder).save_pretrained(tmp_path)
    again = load_checkpoint(tmp_path)
    assert_same(torch_predictor(again).scores(variant.inputs), variant.scores)
    assert again.config.labels == variant.model.config.labels
    assert sorted(os.listdir(tmp_path)) == sorted(os.listdir(variant.folder))  # noqa: PTH208
    for path in [*variant.folder.iterdir(), *tmp_path.iterdir()]:
        assert path.suffix in (".json", ".md", ".py", ".safetensors")
        for local in (tmp_path.parent, Path.cwd() / "hf_cat"):
            assert bytes(local) not in path.read_bytes(), path.name


@pytest.mark.parametrize("name", ["bert-adapters", "t5-adapters", "bilstm"])
def test_a_copy_shares_nothing_with_its_original(variants, name):
    variant = variants(name)
    twin = copy.deepcopy(variant.model)
    assert_same(forward(twin, TEXTS), variant.scores)
    with torch.no_grad():
        for weight in (twin.adapters or twin.pooling).parameters():
            weight.zero_()
    assert np.abs(forward(twin, TEXTS) - variant.scores).max() > 1e-4
    assert_same(forward(variant.model, TEXTS), variant.scores)


@pytest.mark.parametrize("name", [n for n, (_, o) in VARIANTS.items() if "pair_encoding" in o])
def test_the_order_of_a_pair_matters_only_where_it_should(variants, name):
    variant = variants(name)
    # A Unigram tokenizer reads a literal separator as the real one: see docs/pairs.md.
    rows = [i for i, pair in enumerate(PAIRS) if "[SEP]" not in "".join(pair)]
    swapped = forward(variant.model, [PAIRS[i][::-1] for i in rows])
    symmetric = np.allclose(swapped, variant.scores[rows], atol=1e-5, rtol=0)
    assert symmetric == (name != "concatenation" and "together" not in name)


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert", "mpnet", "xlm-roberta"])
def test_a_literal_separator_does_not_split_a_pair(variants, family):
    model = variants(f"{family}-separate").model
    assert_same(*forward(model, [("rain [SEP] goal", "soup"), ("soup", "rain [SEP] goal")]))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_encoder_reads_what_its_own_tokenizer_would_give_it(variants, family):
    """The reference is the stock tokenizer's truncation, and a mean over the last layer."""

    def reference(model, *texts):
        batch = model.tokenizer(*texts, truncation=True, return_tensors="pt")
        return normalize(model.encoder(**batch).last_hidden_state.mean(1))[0]

    def in_windows(model, text, count):
        config, ids = model.config, model.tokenizer(text, truncation=True)["input_ids"]
        start, end = map(torch.tensor, (config.prefix_ids, config.suffix_ids))
        parts = torch.tensor(ids[len(start) : len(ids) - len(end)]).chunk(count)
        windows = [torch.cat([start, part, end]).long()[None] for part in parts]
        assert len(windows) == count and windows[0].shape[1] <= config.window
        vectors = [normalize(model.encoder(input_ids=x)[0].mean(1)) for x in windows]
        return normalize(sum(vectors))[0]

    def last_layer(model, *texts):
        head, width = model.classifier, model.encoder_width
        embedding = model(**model.tokenizer(*texts, return_tensors="pt")).sentence_embedding
        return (embedding / head.scale + head.mean)[0, :width].view(len(model.config.layers), -1)[
            -1
        ]

    single, apart, together = (variants(family + s).model for s in ("", "-separate", "-together"))
    with torch.no_grad():
        assert_same(last_layer(single, LONG), reference(single, LONG))
        windowed = variants(f"{family}-windows").model
        assert_same(last_layer(windowed, LONG), in_windows(windowed, LONG, 4))
        for pair in [("the soup", "a goal"), (LONG, "a goal"), ("the soup", LONG)]:
            assert_same(last_layer(together, *pair), reference(together, *pair))
            u, v = (reference(apart, text) for text in pair)
            assert_same(last_layer(apart, *pair), torch.cat([(u @ v)[None], (u - v).abs(), u * v]))


@pytest.mark.parametrize("setting", ["hf_cat first", "hf_cat last", "without hf_cat"])
def test_loads_offline_in_a_new_process(variants, tmp_path, setting):
    chosen = {name: variants(name) for name in (["bert"] if setting == "hf_cat last" else VARIANTS)}
    jobs = {
        n: [str(v.folder), columns(v.inputs), for_pipeline(v.inputs)] for n, v in chosen.items()
    }
    (tmp_path / "jobs.json").write_text(json.dumps(jobs))
    script = Path(__file__).with_name("score_elsewhere.py")
    finished = subprocess.run(
        [sys.executable, script, setting, tmp_path / "jobs.json"],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    results = json.loads((tmp_path / "results.json").read_text())
    for name, variant in chosen.items():
        result, config = results[name], variant.model.config
        assert result["module"].startswith("hf_cat.") == (setting != "without hf_cat")
        for logits in result["logits"]:
            assert_same(to_scores(logits, config.task), variant.scores, name)
        assert_same(from_pipeline(result["pipeline"], config), variant.scores, name)
