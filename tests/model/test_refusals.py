"""What cannot give a sound model is an error, never random weights."""

import json
import shutil

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForSequenceClassification

from hf_cat import BertWithDomainCNN, CatClassifier, CatError
from recipes.tiny import WORDS


@pytest.fixture
def saved(encoder, tmp_path):
    model = BertWithDomainCNN.from_encoder(encoder, WORDS, labels=["a", "b"], word_size=8)
    model.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def drop_weights(folder, prefix):
    path = folder / "model.safetensors"
    kept = {name: t.clone() for name, t in load_file(path).items() if not name.startswith(prefix)}
    save_file(kept, path, {"format": "pt"})


@pytest.mark.parametrize("opener", [AutoModel, CatClassifier])
def test_a_newer_format_is_refused_by_name(saved, opener):
    edit_config(saved, format_version=7, pooling="not yet invented", new_field=1)
    with pytest.raises(CatError, match=r"format version 7.*Upgrade hf_cat"):
        opener.from_pretrained(saved)


@pytest.mark.parametrize(
    "part", ["classifier.", "classifier.scale", "cnn.splitter", "encoder.encoder.layer.1"]
)
@pytest.mark.parametrize("opener", [AutoModelForSequenceClassification, CatClassifier])
def test_missing_weights_are_an_error(saved, opener, part):
    drop_weights(saved, part)
    with pytest.raises(CatError, match=f"lacks {part}"):
        opener.from_pretrained(saved)


@pytest.mark.parametrize("damage", ["halved", "removed"])
@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
)
def test_a_damaged_file_is_an_error(saved, name, damage):
    content = (saved / name).read_bytes()
    (saved / name).unlink()
    if damage == "halved":
        (saved / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(CatError, match=saved.name):
        CatClassifier.from_pretrained(saved)


def test_a_head_of_the_wrong_size_is_an_error(saved):
    edit_config(saved, num_filters=3)
    with pytest.raises(CatError, match="damaged"):
        CatClassifier.from_pretrained(saved)


def test_an_encoder_and_a_model_are_not_taken_for_each_other(encoder, saved):
    with pytest.raises(CatError, match="from_encoder"):
        BertWithDomainCNN.from_pretrained(encoder)
    with pytest.raises(CatError, match="not an hf_cat model"):
        CatClassifier.from_pretrained(encoder)
    with pytest.raises(CatError, match="is a trained hf_cat model"):
        BertWithDomainCNN.from_encoder(saved)


def test_an_incomplete_encoder_is_refused(encoder, tmp_path):
    lacking = shutil.copytree(encoder, tmp_path / "lacking")
    drop_weights(lacking, "encoder.layer.1")
    with pytest.raises(CatError, match="lacks weights"):
        BertWithDomainCNN.from_encoder(lacking)
    mute = shutil.copytree(encoder, tmp_path / "mute", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(CatError, match="tokenizer files"):
        BertWithDomainCNN.from_encoder(mute)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_tokens": 4097}, "between 5 and 4096"),
        ({"max_tokens": 65, "pair_encoding": "separate"}, "between 5 and 64"),
        ({"window": 65}, "a window has between 5 and 64"),
        ({"ngram_buckets": 8}, "needs both"),
        ({"max_tokens": 2}, "between 5 and 64"),
        ({"pooling": "median"}, "Unknown pooling"),
        ({"pair_features": []}, "Unknown pair feature"),
        ({"word_vectors": "glove"}, "Unknown word vectors"),
        ({"dropout": 1.0}, "Dropout"),
        ({"filters": 3}, "no field called 'filters'"),
        ({"labels": [0.5, 1.5]}, "regression"),
        ({"layers": [-9]}, "layers from -3 to -1"),
        ({"layers": []}, "layers from -3 to -1"),
        ({"use_encoder": False, "filter_sizes": []}, "encoder or the CNN"),
    ],
)
def test_bad_choices_are_refused_when_building(encoder, options, message):
    with pytest.raises(CatError, match=message):
        BertWithDomainCNN.from_encoder(encoder, WORDS, **options)


def test_pooling_by_a_pooler_needs_one(encoders):
    with pytest.raises(CatError, match="no pooler"):
        BertWithDomainCNN.from_encoder(encoders("distilbert"), pooling="pooler")
