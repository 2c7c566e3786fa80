import ast
import inspect
from pathlib import Path

import datasets
import numpy as np
import peft
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, pipeline

import hf_cat
from hf_cat import BertWithDomainCNN, CatClassifier, CatError, CatTrainer, CatTrainingArguments
from hf_cat.hub import push
from hf_cat.hub.checkpoint import save_checkpoint
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.torch_backend import torch_predictor
from recipes.tiny import toy_rows

TEXTS = ["the soup was good", "rain and a goal"]
CODE = {file.name for file in Path(hf_cat.model.__file__).parent.glob("[!_]*.py")}
FILES = CODE | {
    "README.md",
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
}


@pytest.fixture
def folder(trained, tmp_path):
    save_checkpoint(trained().model, tmp_path / "model", {"report.html": lambda: "training texts"})
    return tmp_path / "model"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def make_trainer(model, folder, **arguments):
    rows = toy_rows(30)
    return CatTrainer(
        model,
        CatTrainingArguments(str(folder), hub_model_id="me/topics", report_to=[], **arguments),
        train_dataset=datasets.Dataset.from_dict({"text": rows.inputs, "label": rows.labels}),
    )


@pytest.fixture
def untrained(encoder):
    rows = toy_rows(30)
    return BertWithDomainCNN.from_encoder(encoder, rows.inputs, labels=rows.labels, word_size=16)


def test_a_pushed_model_loads_back_by_id(hub, cli, folder, trained):
    assert cli("push", folder, "me/topics", "--json").json()["url"] == f"{hub.url}/me/topics"
    assert hub.repos["me/topics"].files["model.safetensors"] in hub.large_files.values()
    wanted = torch_predictor(trained().model).scores(TEXTS)

    batch = AutoTokenizer.from_pretrained("me/topics")(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        logits = AutoModel.from_pretrained("me/topics")(**batch).logits
    np.testing.assert_allclose(logits.softmax(1), wanted, atol=1e-5)
    answers = pipeline("text-classification", "me/topics")(TEXTS)
    np.testing.assert_allclose([one["score"] for one in answers], wanted.max(1), atol=1e-5)
    np.testing.assert_allclose(load_predictor("me/topics").scores(TEXTS), wanted, atol=1e-5)


def test_the_pushed_snippet_runs_without_hf_cat(hub, trained, snippet, run_without):
    model = trained().model
    model.push_to_hub("topics")
    code = snippet(hub.repos["me/topics"].files["README.md"].decode())
    answer = ast.literal_eval(run_without(["hf_cat"], code))
    wanted = dict(
        zip(model.config.labels, torch_predictor(model).scores(["Your text here."])[0], strict=True)
    )
    assert {one["label"]: one["score"] for one in answer} == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("way", ["command", "estimator", "model", "save", "trainer"])
def test_every_way_uploads_the_model_alone_and_privately(way, hub, cli, folder, trained, tmp_path):
    for name in ("customers.csv", "notes.py", "extra.json", "README.md"):
        (folder / name).write_text("a secret of the user's")
    model = AutoModel.from_pretrained(folder)
    {
        "command": lambda: cli("push", folder, "me/topics"),
        "estimator": lambda: CatClassifier.from_pretrained(folder).push_to_hub("me/topics"),
        "model": lambda: model.push_to_hub("me/topics"),
        "save": lambda: model.save_pretrained(folder, push_to_hub=True, repo_id="me/topics"),
        "trainer": lambda: make_trainer(model, folder).push_to_hub(),
    }[way]()

    repo = hub.repos["me/topics"]
    assert repo.private
    assert set(repo.files) == FILES
    assert b"model-index" in repo.files["README.md"]
    everything = b"".join(repo.files.values())
    for secret in ("a secret of the", str(tmp_path.parent), *trained().result.data.labelled.texts):
        assert secret.encode() not in everything


def test_public_only_on_request_and_with_a_warning_later(hub, cli, folder, trained, tmp_path):
    (tmp_path / "mine.md").write_text("My card")
    cli("push", folder, "me/topics", "--public", "--card", tmp_path / "mine.md")
    repo = hub.repos["me/topics"]
    assert not repo.private
    assert repo.files["README.md"] == b"My card"
    with pytest.warns(UserWarning, match="is public"):
        trained().model.push_to_hub("me/topics", tags=["menus"], commit_message="Again")
    assert repo.commits[-1] == "Again"
    assert b"- menus" in repo.files["README.md"]


def test_a_trainer_pushes_as_it_goes(hub, untrained, tmp_path):
    options = {"mode": "joint", "num_train_epochs": 1, "save_strategy": "epoch"}
    make_trainer(untrained, tmp_path, push_to_hub=True, **options).train()
    repo = hub.repos["me/topics"]
    assert repo.private
    assert set(repo.files) == FILES
    assert repo.commits == ["Training in progress, step 2"]

    trainer = make_trainer(untrained, tmp_path, push_to_hub=True, **options)
    hub.drops = "/commit/"
    with pytest.warns(UserWarning, match="Cannot push"):
        assert trainer.train().global_step


def test_a_peft_model_is_pushed_whole(hub, untrained, tmp_path):
    lora = peft.LoraConfig(
        target_modules=["value"], modules_to_save=["classifier", "cnn"], init_lora_weights=False
    )
    trainer = make_trainer(peft.get_peft_model(untrained, lora), tmp_path)
    trainer.train()
    trainer.push_to_hub()
    batch = untrained.tokenizer(TEXTS, padding=True, return_tensors="pt")
    loaded = AutoModel.from_pretrained("me/topics")
    torch.testing.assert_close(
        loaded(**batch).logits, trainer.model.eval()(**batch).logits, atol=1e-4, rtol=1e-4
    )


def test_a_refused_token(hub, cli, folder, untrained, tmp_path, monkeypatch):
    before = contents(folder)
    monkeypatch.setenv("HF_TOKEN", "wrong-token")
    message = cli("push", folder, "me/topics", code=2).err
    assert "refused the token" in message
    assert "wrong-token" not in message
    assert contents(folder) == before
    with pytest.raises(CatError, match="refused the token"):
        make_trainer(untrained, tmp_path, push_to_hub=True)


@pytest.mark.parametrize("stage", ["/create", "^/[0-9a-f]{64}$", "/commit/"])
def test_a_dropped_connection(stage, hub, cli, folder):
    before, hub.drops = contents(folder), stage
    assert f"The connection to {hub.url} failed" in cli("push", folder, "me/topics", code=2).err
    assert contents(folder) == before
    assert not any(repo.files for repo in hub.repos.values())

    hub.drops = None
    cli("push", folder, "me/topics")
    assert set(hub.repos["me/topics"].files) == FILES


def test_a_silent_hub_does_not_hang_the_push(hub, trained, monkeypatch):
    monkeypatch.setattr(push, "TIMEOUT_SECONDS", 0.2)
    hub.shutdown()  # its socket still listens
    with pytest.raises(CatError, match="timed out"):
        trained().model.push_to_hub("me/topics")


def test_bad_arguments_are_refused_before_any_request(hub, cli, folder, tmp_path):
    assert "not a repository id" in cli("push", folder, "a/b/c", code=2).err
    assert "no card" in cli("push", folder, "me/a", "--card", tmp_path / "no.md", code=2).err
    assert not hub.repos


def test_a_trainer_pushes_its_tags(hub, untrained, tmp_path):
    make_trainer(untrained, tmp_path).push_to_hub(tags="tickets", license="mit", token=None)
    card = hub.repos["me/topics"].files["README.md"].decode()
    assert "- tickets" in card
    assert "license: mit" in card


@pytest.mark.parametrize(
    ("stage", "reason"),
    [
        ("/create", "You don't have the rights to create a model under the namespace acme"),
        ("/preupload/", "Access to model acme/topics is restricted"),
        ("/lfs/", "Private repository storage limit reached"),
        ("/commit/", None),
    ],
)
def test_a_403_gives_the_hubs_own_reason(stage, reason, hub, trained):
    hub.forbids = {stage: reason}
    with pytest.raises(CatError, match=reason or "gave no reason.*quota") as refusal:
        trained().model.push_to_hub("acme/topics")
    assert "refused the token" not in str(refusal.value)
    assert str(refusal.value).count("Cannot push") == 1


def test_shards_replace_earlier_weights_and_are_replaced_in_turn(hub, trained):
    first, second = trained("regression").model, trained().model
    first.push_to_hub("me/topics")
    second.push_to_hub("me/topics", max_shard_size="100KB")
    files = hub.repos["me/topics"].files
    assert "model.safetensors" not in files
    assert sum(name.endswith(".safetensors") for name in files) > 1
    np.testing.assert_allclose(
        load_predictor("me/topics").scores(TEXTS), torch_predictor(second).scores(TEXTS), atol=1e-5
    )
    first.push_to_hub("me/topics")
    assert set(files) == FILES


def test_a_bad_shard_size_leaves_no_repository(hub, trained):
    with pytest.raises(CatError, match="Cannot push"):
        trained().model.push_to_hub("me/topics", max_shard_size="large")
    assert not hub.repos


def test_every_argument_of_transformers_is_taken(hub, trained):
    stock = inspect.signature(PreTrainedModel.push_to_hub).parameters.values()
    defaults = {one.name: one.default for one in stock if one.default is not one.empty}
    assert defaults["tags"] is None
    trained().model.push_to_hub("me/topics", **defaults)
    assert hub.repos["me/topics"].private

    options = {"revision": "next", "create_pr": True, "commit_description": "Why", "tags": "menus"}
    trained().model.push_to_hub("me/topics", **options)
    assert hub.branches == ["next"]
    assert hub.last_commit.path.endswith("/commit/next?create_pr=1")
    assert hub.last_commit.description == "Why"
    assert b"- menus\n" in hub.repos["me/topics"].files["README.md"]

    hub.forbids = {"/branch/": "You may not write here"}
    trained().model.push_to_hub("me/topics", **options)
    with pytest.raises(CatError, match="may not write"):
        trained().model.push_to_hub("me/topics", revision="next")


def test_an_earlier_models_files_do_not_outlast_it(hub, trained):
    model = trained().model
    model.push_to_hub("me/topics")
    files = hub.repos["me/topics"].files
    stale = ("special_tokens_map.json", "added_tokens.json", "adapter_config.json", "vocab.txt")
    files.update(dict.fromkeys([*stale, "pytorch_model.bin", "notes.txt"], b"{}"))
    files["handler.py"] = b"# the user's own"
    model.push_to_hub("me/topics")
    assert set(files) == FILES | {"notes.txt", "handler.py"}


def test_an_earlier_models_files_are_set_aside_in_a_folder_too(folder, trained):
    (folder / "adapter_config.json").write_text("{}")
    (folder / "special_tokens_map.json").write_text('{"pad_token": "<new>"}')
    save_checkpoint(trained().model, folder)
    assert (folder / "adapter_config.json.bak").read_text() == "{}"
    assert pipeline("text-classification", str(folder))(TEXTS, batch_size=2)[0]["label"] == "food"


def test_a_users_handler_outlasts_a_save(folder, trained):
    (folder / "handler.py").write_text("mine")
    for _ in range(2):
        save_checkpoint(trained().model, folder)
    assert (folder / "handler.py").read_text() == "mine"
