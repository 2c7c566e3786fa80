"""Encoders as their authors meant them. The reference is sentence-transformers itself."""

import json
import pickle
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import ModelCard, create_repo
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import pipeline

import hf_cat
from hf_cat import BertWithDomainCNN, CatClassifier, CatError
from hf_cat.features.cache import fingerprint
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model.building import seeded
from hf_cat.training.settings import Settings
from recipes.tiny import WORDS, tiny_tokenizer, toy_rows
from tests import loopback_hub

TEXTS = ["the Pizza was very good", "goal", "rain and frost today, we saw some cloud"]
PROMPT = "we saw: "
EVERY_POOLING = ["lasttoken", "cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean"]


def dense():
    last = modules.Dense(12, 6, bias=False, activation_function=None)
    return [modules.Dense(32, 12), modules.Normalize(), modules.LayerNorm(12), last]


# name: (family, the pooling's options, later modules, the model's options)
PROMPTED = {"prompts": {"query": PROMPT, "other": "soup "}, "default_prompt_name": "query"}
REPOSITORIES = {
    "cls": ("bert", {"pooling_mode": "cls"}, lambda: [modules.Normalize()], {}),
    "every pooling": ("bert", {"pooling_mode": EVERY_POOLING}, list, PROMPTED),
    "prompt left out": (
        "bert",
        {"pooling_mode": EVERY_POOLING, "include_prompt": False},
        list,
        PROMPTED,
    ),
    "dense": ("bert", {}, dense, PROMPTED | {"truncate_dim": 5}),
    "byte-level prompt": ("roberta", {"include_prompt": False}, list, PROMPTED),
    "unigram prompt": ("t5", {"include_prompt": False}, list, PROMPTED),
    "causal": ("gpt2", {"pooling_mode": "lasttoken"}, list, PROMPTED),
}


@pytest.fixture(scope="module")
def causal(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("gpt2"), tiny_tokenizer("bpe", "gpt2")
    tokenizer.backend_tokenizer.post_processor = None
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 64}
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=2, **sizes
    )
    with seeded(0):
        transformers.GPT2Model(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def repository(encoders, causal, tmp_path):
    def save(name):
        family, pooling, later, options = REPOSITORIES[name]
        first = modules.Transformer(causal if family == "gpt2" else encoders(family))
        with seeded(0):
            parts = [first, modules.Pooling(32, **pooling), *later()]
        model = SentenceTransformer(modules=parts, device="cpu", **options)
        model.save(str(tmp_path / name), create_model_card=False)
        return tmp_path / name

    return save


def build(folder, **options):
    return BertWithDomainCNN.from_encoder(folder, WORDS, num_labels=3, word_size=8, **options)


def last_layer(model, texts=TEXTS):
    embeddings = torch_predictor(model).embeddings(texts)[:, : model.encoder_width]
    return embeddings.reshape(len(texts), len(model.config.layers), -1)[:, -1]


def reference(folder, texts=TEXTS, **options):
    model = SentenceTransformer(str(folder), device="cpu")
    return model.encode(texts, normalize_embeddings=True, **options)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", REPOSITORIES)
def test_the_embedding_is_the_authors_through_every_door(repository, name, tmp_path):
    folder, saved = repository(name), tmp_path / "model"
    wanted = reference(folder)
    build(folder).save_pretrained(saved)
    shutil.rmtree(folder)
    model = CatClassifier.from_pretrained(saved).model_
    np.testing.assert_allclose(last_layer(model), wanted, atol=1e-5)

    texts = [*TEXTS, "", "soup " * 100]
    scores = torch_predictor(model).scores(texts)
    answers = pipeline("text-classification", str(saved))(texts, batch_size=3)
    np.testing.assert_allclose([x["score"] for x in answers], scores.max(1), atol=1e-5)
    if name in ("prompt left out", "dense", "causal"):
        hf_cat.export(model, tmp_path / "served")
        served = load_predictor(tmp_path / "served").embeddings(texts)
        np.testing.assert_allclose(served, torch_predictor(model).embeddings(texts), atol=1e-4)


def test_reads_the_files_of_older_versions(repository):
    folder = repository("dense")
    flags = {"word_embedding_dimension": 32, "pooling_mode_max_tokens": True}
    (folder / "1_Pooling/config.json").write_text(json.dumps(flags))
    weights = folder / "2_Dense/model.safetensors"
    torch.save(load_file(weights), folder / "2_Dense/pytorch_model.bin")
    weights.unlink()
    np.testing.assert_allclose(last_layer(build(folder)), reference(folder), atol=1e-5)


def test_lower_case_survives_saving(repository, tmp_path):
    folder = repository("byte-level prompt")
    edit(folder / "sentence_bert_config.json", do_lower_case=True)
    build(folder).save_pretrained(tmp_path / "model")
    model = CatClassifier.from_pretrained(tmp_path / "model").model_
    np.testing.assert_allclose(last_layer(model), reference(folder), atol=1e-5)


def test_the_callers_choices_win(repository, encoder):
    folder = repository("dense")
    np.testing.assert_allclose(
        last_layer(build(folder, prompt="a goal ")), reference(folder, prompt="a goal "), atol=1e-5
    )
    plain = build(folder, pooling="mean", prompt="")
    np.testing.assert_allclose(last_layer(plain), last_layer(build(encoder)), atol=1e-6)
    assert plain.config.layers == [-3, -2, -1]


def test_only_the_encoder_reads_the_prompt(encoder):
    plain, prompted = build(encoder), build(encoder, prompt=PROMPT)
    first, second = (torch_predictor(x).embeddings(TEXTS) for x in (plain, prompted))
    np.testing.assert_array_equal(first[:, plain.encoder_width :], second[:, plain.encoder_width :])
    assert not np.allclose(first, second, atol=1e-3)
    with pytest.raises(CatError, match="prompt leaves no room"):
        build(encoder, prompt="soup " * 70)


def test_the_cache_tells_prompts_and_dense_layers_apart(repository):
    folder = repository("dense")
    models = [build(folder), build(folder, prompt="a "), build(folder, pooling_start=2)]
    models.append(build(folder))
    models[-1].projection[0].weight.mul_(2)
    assert len(set(map(fingerprint, models))) == len(models)


@pytest.mark.parametrize("options", [{"method": "contrastive"}, {"pooling": "conv", "epochs": 1}])
def test_trains_with_a_prompt(repository, options):
    rows = toy_rows(30)
    fitted = CatClassifier(repository("dense"), prompt="a ", use_cnn=False, **options)
    assert len(fitted.fit(rows.inputs, rows.labels).model_.config.prompt_ids) == 1


def test_a_pair_read_together_has_the_prompt_once(encoder):
    prompted, plain = (build(encoder, pair_encoding="together", prompt=x) for x in (PROMPT, ""))
    np.testing.assert_allclose(
        last_layer(prompted, [("soup", "a goal")]),
        last_layer(plain, [(PROMPT + "soup", "a goal")]),
        atol=1e-6,
    )


@pytest.mark.parametrize("asked", [None, "first"])
def test_a_causal_model_pools_its_last_token(causal, asked):
    model = build(causal, pooling=asked) if asked else build(causal)
    states = model.encoder(**model.tokenizer(TEXTS[:1], return_tensors="pt")).last_hidden_state
    wanted = torch.nn.functional.normalize(states[:, -1]).detach()
    np.testing.assert_allclose(last_layer(model)[:1], wanted, atol=1e-5)


def test_an_unknown_module_is_named(repository):
    path = repository("cls") / "modules.json"
    path.write_text(json.dumps([*json.loads(path.read_text()), {"type": "own.Gate", "path": "3"}]))
    with pytest.warns(UserWarning, match=r"own\.Gate"):
        assert build(path.parent).config.pooling == "mean"


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("config.json", {"model_type": "model2vec"}),
        ("modules.json", [{"path": ".", "type": "sentence_transformers.models.StaticEmbedding"}]),
    ],
)
def test_static_embeddings_are_named(tmp_path, file, content):
    (tmp_path / file).write_text(json.dumps(content))
    with pytest.raises(CatError, match="static embeddings"):
        build(tmp_path)


def publish(hub, folder):
    create_repo("me/encoder")
    repo, files = hub.repos["me/encoder"], filter(Path.is_file, Path(folder).rglob("*"))
    repo.files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
    return repo


def test_a_revision_is_loaded_and_its_commit_saved(hub, repository, monkeypatch, cli, write_rows):
    folder = repository("dense")
    repo, respond = publish(hub, folder), loopback_hub.Handler.respond

    def only_v1(handler):
        asked = re.search("/(resolve|revision)/([^/?]+)", handler.path)
        is_probe = "adapter_config" in handler.path  # which transformers 5.15 looks for on main
        if asked and asked[2] not in ("v1", loopback_hub.sha(repo)) and not is_probe:
            return handler.send({}, 404, {"X-Error-Code": "RevisionNotFound"})
        return respond(handler)

    for verb in ("do_GET", "do_HEAD"):
        monkeypatch.setattr(loopback_hub.Handler, verb, only_v1)
    output = folder.with_name("model")
    command = ["train", write_rows(toy_rows(30)), "--method", "probe", "-o", output]
    failed = cli(*command, "--encoder", "me/encoder", "--revision", "v2", code=2)
    assert "no such revision" in failed.err
    assert "is a folder" in cli(*command, "--encoder", folder, "--revision", "v1", code=2).err
    cli(*command, "--encoder", "me/encoder", "--revision", "v1", "--prompt", "soup ")
    fitted = CatClassifier.from_pretrained(output)
    assert fitted.model_.config.encoder_revision == loopback_hub.sha(repo)
    assert (fitted.revision, fitted.prompt, len(fitted.model_.projection)) == ("v1", "soup ", 5)


def test_a_gated_encoder_is_named(hub, encoder, monkeypatch):
    publish(hub, encoder)
    refuse = lambda handler, *_: handler.send({}, 403, {"X-Error-Code": "GatedRepo"})  # noqa: E731
    monkeypatch.setattr(loopback_hub.Handler, "resolve", refuse)
    with pytest.raises(CatError, match="It is gated"):
        build("me/encoder")


def test_the_encoders_options_are_part_of_a_runs_stamp():
    assert len({repr(Settings(**x)) for x in ({}, {"prompt": ""}, {"revision": "v1"})}) == 3


CONFIGURATION = """
import os, pathlib, transformers
pathlib.Path(os.environ["RAN"]).touch()
class OwnConfig(transformers.BertConfig):
    model_type = "{name}"
"""
MODELING = """
import transformers
from .configuration import OwnConfig
class OwnModel(transformers.BertModel):
    config_class = OwnConfig
    def forward(self, input_ids, **options):
        return super().forward(input_ids // 2, **options)
"""
UNREPEATABLE = """
    @classmethod
    def from_pretrained(cls, *args, **options):
        model, report = super().from_pretrained(*args, **options)
        model.embeddings.register_forward_hook(lambda _, __, states: -states)
        return model, report
"""


@pytest.fixture
def custom(encoder, tmp_path, monkeypatch):
    """An encoder with its own code, which leaves the file `ran` when it is imported."""
    monkeypatch.setenv("RAN", str(tmp_path / "ran"))
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", tmp_path / "modules")
    monkeypatch.syspath_prepend(tmp_path / "modules")
    sys.modules.pop("transformers_modules", None)  # which knows only an earlier test's folder
    folder = shutil.copytree(encoder, tmp_path / tmp_path.name)
    (folder / "configuration.py").write_text(CONFIGURATION.format(name=tmp_path.name))
    (folder / "modeling.py").write_text(MODELING)
    classes = {"AutoConfig": "configuration.OwnConfig", "AutoModel": "modeling.OwnModel"}
    edit(folder / "config.json", model_type=tmp_path.name, auto_map=classes)
    return folder


def test_custom_code_runs_only_when_asked_and_opens_again(custom, hub, cli, tmp_path):
    rows, saved, ran = toy_rows(30), tmp_path / "model", tmp_path / "ran"
    fitted = CatClassifier(custom, method="probe")
    with pytest.raises(CatError, match=r"runs its own code.*--trust-remote-code"):
        fitted.fit(rows.inputs, rows.labels)
    assert not ran.exists()
    fitted.set_params(trust_remote_code=True).fit(rows.inputs, rows.labels).save_pretrained(saved)
    wanted = fitted.predict_proba(TEXTS)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).predict_proba(TEXTS), wanted)
    fitted.push_to_hub("me/model")
    shutil.rmtree(custom)
    assert all(bytes(tmp_path) not in path.read_bytes() for path in saved.iterdir())

    ran.unlink()
    with (saved / "encoder_code_configuration.py").open("a") as file:
        file.write("# so that it would be imported anew\n")
    assert "--trust-remote-code" in cli("predict", saved, "--text", "goal", code=2).err
    with pytest.raises(ValueError, match="runs its own code"):
        pipeline("text-classification", str(saved))
    assert not ran.exists()
    answer = cli("predict", saved, "--text", "goal", "--trust-remote-code", "--json").json()
    assert ran.exists() and answer["score"] == pytest.approx(wanted[1].max(), abs=1e-4)
    stock = pipeline("text-classification", "me/model", trust_remote_code=True)
    assert stock("goal")[0]["score"] == pytest.approx(wanted[1].max(), abs=1e-5)


def test_custom_code_that_would_not_open_again_is_refused_at_once(custom):
    with (custom / "modeling.py").open("a") as file:
        file.write(UNREPEATABLE)
    with pytest.raises(CatError, match="would not open again"):
        build(custom, trust_remote_code=True)


def test_a_checkpoint_cannot_consent_for_its_reader(encoder, tmp_path):
    summary = {"settings": {"trust_remote_code": True}}
    build(encoder, training_summary=summary).save_pretrained(tmp_path)
    assert not CatClassifier.from_pretrained(tmp_path).trust_remote_code


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("options", [{}, PROMPTED])
def test_a_chat_template_wraps_each_text_as_its_authors_do(encoders, family, options, tmp_path):
    source = shutil.copytree(encoders(family), tmp_path / "source")
    (source / "chat_template.jinja").write_text(
        "{% for m in messages %}[CLS]a {{ m.role }}: {{ m.content }}[SEP]{% endfor %}it"
    )
    parts = [modules.Transformer(str(source)), modules.Pooling(32)]
    SentenceTransformer(modules=parts, **options).save(
        str(tmp_path / "chat"), create_model_card=False
    )
    assert "message" in (tmp_path / "chat/sentence_bert_config.json").read_text()
    texts = TEXTS[:2]
    build(tmp_path / "chat").save_pretrained(tmp_path / "model")
    model = CatClassifier.from_pretrained(tmp_path / "model").model_
    np.testing.assert_allclose(
        last_layer(model, texts), reference(tmp_path / "chat", texts), atol=1e-5
    )
    answers = pipeline("text-classification", str(tmp_path / "model"))(texts)
    wanted = torch_predictor(model).scores(texts).max(1)
    np.testing.assert_allclose([x["score"] for x in answers], wanted, atol=1e-5)


def test_a_prompt_for_classification_comes_before_the_default(repository):
    folder = repository("every pooling")
    prompts = {"query": PROMPT, "Classification": "good: "}
    edit(folder / "config_sentence_transformers.json", prompts=prompts)
    wanted = reference(folder, prompt_name="Classification")
    np.testing.assert_allclose(last_layer(build(folder)), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("card", "wanted"),
    [("---\nlicense: cc-by-nc-4.0\n---\n", "cc-by-nc-4.0"), ("---\n[\n---\n", None), ("", None)],
)
def test_the_card_names_the_encoders_licence(repository, card, wanted, tmp_path):
    folder = repository("cls")
    (folder / "README.md").write_text(card)
    build(folder).save_pretrained(tmp_path / "model")
    written = ModelCard.load(tmp_path / "model/README.md")
    assert written.data.license == wanted
    assert (wanted or "Look it up") in written.text


def test_a_window_is_as_long_as_the_texts_that_the_encoder_was_trained_on(repository):
    folder = repository("cls")
    edit(folder / "sentence_bert_config.json", max_seq_length=16)
    config = build(folder).config
    assert (config.window, config.max_tokens) == (16, 256)
    assert build(folder, max_tokens=40).config.window == 0
