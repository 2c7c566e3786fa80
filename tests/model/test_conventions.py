"""What users of transformers expect of any model. The devices here are simulated on a CPU."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from transformers import AutoModelForSequenceClassification, PreTrainedModel, pipeline

from hf_cat import BertWithDomainCNN, CatClassifier, CatError
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model import modeling
from recipes.tiny import WORDS

TEXTS = ["the pizza was very good", "goal"]
load = AutoModelForSequenceClassification.from_pretrained


@pytest.fixture
def model(encoder):
    return BertWithDomainCNN.from_encoder(encoder, WORDS, labels=[3, 5, 7], word_size=8)


@pytest.fixture
def batch(model):
    return model.tokenizer(TEXTS, padding=True, return_tensors="pt")


@pytest.mark.parametrize(
    ("task", "count", "becomes"),
    [
        ("classification", 13, "classification"),
        ("classification", 1, "regression"),
        ("multi_label", 13, "multi_label"),
        ("regression", 2, "classification"),
    ],
)
def test_another_number_of_labels_gives_a_fresh_head(
    trained, batch, tmp_path, task, count, becomes
):
    old = trained(task).model
    old.save_pretrained(tmp_path / "old")
    new = load(tmp_path / "old", num_labels=count, ignore_mismatched_sizes=True)
    logits = new(**batch).logits
    assert logits.shape == (2, count) and 0 < logits.abs().max() < 5
    torch.testing.assert_close(new.cnn.state_dict(), old.cnn.state_dict())
    new.save_pretrained(tmp_path / "new")
    config = load(tmp_path / "new").config
    assert (config.task, config.labels[-1]) == (becomes, f"LABEL_{count - 1}")
    assert not (config.classes or config.thresholds or config.training_summary)
    assert not re.search("weather|model-index", (tmp_path / "new/README.md").read_text())


def test_only_the_head_may_change_size(model, tmp_path):
    model.save_pretrained(tmp_path)
    with pytest.raises(CatError, match="Only the number of labels"):
        load(tmp_path, num_filters=3, ignore_mismatched_sizes=True)


@pytest.mark.parametrize("how", ["assigned", "in place", "on loading", "on building"])
def test_renamed_labels_survive_saving(model, encoder, tmp_path, how):
    names = {0: "low", 1: "middle", 2: "high"}
    if how == "assigned":
        model.config.id2label = names
    elif how == "in place":
        model.config.id2label.update(names)
    elif how == "on loading":
        model.save_pretrained(tmp_path)
        model = load(tmp_path, id2label=names)
    else:
        model = BertWithDomainCNN.from_encoder(encoder, labels=[0, 1, 2], id2label=names)
    model.save_pretrained(tmp_path / "renamed")
    config = load(tmp_path / "renamed").config
    assert (config.labels, config.label2id["high"]) == (["low", "middle", "high"], 2)


def test_gives_the_encoders_hidden_states(model, batch):
    assert model(**batch).hidden_states is None
    states = model(**batch, output_hidden_states=True).hidden_states
    wanted = model.encoder(**batch, output_hidden_states=True).hidden_states
    torch.testing.assert_close(states, wanted)
    assert states[-1].shape[-1] == model.config.hidden_size
    model.config.output_hidden_states = True
    assert len(model(**batch).hidden_states) == 3


def test_kernels_are_off_unless_asked(model, encoder, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(PreTrainedModel, "set_use_kernels", lambda _, on, *__: asked.append(on))
    model.save_pretrained(tmp_path)
    BertWithDomainCNN.from_encoder(encoder)
    CatClassifier.from_pretrained(tmp_path)
    pipeline("text-classification", str(tmp_path))
    load(tmp_path, use_kernels=True)
    assert asked == [False, False, False, True]


def test_runs_as_a_replica_of_data_parallel(model, batch):
    wanted = model(**batch).logits
    for module in model.modules():  # as `replicate` leaves them: plain tensors, and no parameters
        for name, parameter in list(module.named_parameters(recurse=False)):
            delattr(module, name)
            setattr(module, name, parameter.detach())
    torch.testing.assert_close(model(**batch).logits, wanted)


def test_scatters_no_int64_which_mps_lacks(model, batch):
    kinds = set()

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if "scatter" in function.__name__:
                kinds.add(args[0].dtype)
            return function(*args, **kwargs or {})

    with Watch():
        model(**batch)
    assert kinds == {torch.int32, torch.float32}


def test_predicts_in_float32_where_training_uses_bf16(model, batch, monkeypatch):
    in_bf16 = lambda device: torch.autocast("cpu", torch.bfloat16)  # noqa: E731
    monkeypatch.setattr("hf_cat.features.branches.fast_arithmetic", in_bf16)
    wanted = model(**batch).sentence_embedding.detach()
    np.testing.assert_allclose(torch_predictor(model).embeddings(TEXTS), wanted, atol=1e-6)


def test_a_checkpoints_code_is_all_imported_directly_as_older_transformers_needs(model, tmp_path):
    model.save_pretrained(tmp_path)
    direct = re.findall(r"^from \.(\w+) import", Path(modeling.__file__).read_text(), re.MULTILINE)
    assert {file.stem for file in tmp_path.glob("*.py")} == {"modeling", *direct}


def test_saving_writes_the_card_when_only_the_models_own_module_was_imported(model, tmp_path):
    model.save_pretrained(tmp_path / "first")
    code = "from hf_cat.model.modeling import BertWithDomainCNN as Model\n"
    code += "Model.from_pretrained('first').save_pretrained('second')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "second/README.md").is_file()


def test_a_rows_weight_scales_its_loss(model):
    batch = model.tokenizer(TEXTS[:2], padding=True, return_tensors="pt")
    weighted = model(**batch, labels=torch.tensor([0, 1]), row_weights=torch.tensor([2.0, 0.0]))
    alone = model(**{name: x[:1] for name, x in batch.items()}, labels=torch.tensor([0]))
    torch.testing.assert_close(weighted.loss, alone.loss)
