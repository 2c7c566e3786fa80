import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import hf_cat
from hf_cat import BertWithDomainCNN, CatError
from hf_cat.exporting import graph
from hf_cat.exporting.export import export_onnx
from hf_cat.hub.checkpoint import save_checkpoint
from hf_cat.hub.loading import load_predictor
from hf_cat.inference import onnx_backend
from hf_cat.inference.onnx_backend import INPUTS
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model.configuration import PAIR_ENCODINGS, POOLINGS
from hf_cat.model.recurrent import RecurrentEncoder, RecurrentEncoderConfig
from recipes.tiny import FAMILIES, tiny_tokenizer, toy_rows

DOCS = Path(__file__).parents[2] / "docs" / "onnx.md"
TEXTS = [*toy_rows(40, seed=5).inputs, "", "soup [SEP] rain", "Crème 日本語 🙂", "goal " * 300, ""]
# An export is slow, so each encoder family brings some of the other parts along.
SHAPES = {
    "bert": ("bert", {"pooling": "pooler", "pair_encoding": "together"}),
    "roberta": ("roberta", {"pooling": "bilstm", "pair_encoding": "separate"}),
    "distilbert": ("distilbert", {"pooling": "conv"}),
    "modernbert": ("modernbert", {"pooling": "last"}),
    "deberta-v2": ("deberta-v2", {"pooling": "first"}),
    "mpnet": ("mpnet", {"pooling": "max", "filter_sizes": [], "adapter_size": 4}),
    "xlm-roberta": ("xlm-roberta", {"pooling": "mean"}),
    "t5": ("t5", {"pooling": "mean"}),
    "cnn alone": ("bert", {"use_encoder": False, "word_vectors": "random"}),
}


def inputs_for(model):
    return list(zip(TEXTS, TEXTS[::-1], strict=True)) if model.config.pair_encoding else TEXTS


@pytest.fixture(scope="module")
def saved(trained, tmp_path_factory):
    """A checkpoint in `model`, and its export in `served`."""
    root = tmp_path_factory.mktemp("export")
    save_checkpoint(trained().model, root / "model")
    export_onnx(trained().model, root / "served")
    return root


def test_the_shapes_leave_no_part_out():
    families, fields = zip(*SHAPES.values(), strict=True)
    assert set(families) == set(FAMILIES)
    assert {one.get("pooling") for one in fields} == {None, *POOLINGS}
    assert {one.get("pair_encoding") for one in fields} == {None, *PAIR_ENCODINGS}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_model_matches(shape, encoders, tmp_path):
    family, fields = SHAPES[shape]
    model = BertWithDomainCNN.from_encoder(
        encoders(family), TEXTS[:20], num_labels=3, word_size=16, **fields
    )
    if model.cnn is not None:  # untrained, a word's own vector is zero, whichever row is found
        model.cnn.words.weight.data[1:].normal_(generator=torch.Generator().manual_seed(0))
    export_onnx(model, tmp_path)
    served, inputs = load_predictor(tmp_path), inputs_for(model)
    assert served.spec == torch_predictor(model).spec
    wanted = torch_predictor(model).embeddings(inputs)
    np.testing.assert_allclose(served.embeddings(inputs), wanted, atol=1e-4, rtol=0)

    batch = model.tokenizer(inputs, padding=True, padding_side="left", return_tensors="pt")
    logits, _ = served.backend.session.run(None, {name: batch[name].numpy() for name in INPUTS})
    np.testing.assert_allclose(logits, model(**batch).logits.detach(), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("task", "pairs"), [("multi_label", False), ("regression", True)])
def test_other_tasks_match(task, pairs, trained, tmp_path):
    model = trained(task, pairs=pairs).model
    export_onnx(model, tmp_path)
    served, inputs = load_predictor(tmp_path), inputs_for(model)
    np.testing.assert_allclose(
        served.scores(inputs), torch_predictor(model).scores(inputs), atol=1e-4
    )
    assert served.spec.thresholds == model.config.thresholds


def test_predict_and_evaluate_accept_an_export(saved, cli, write_rows):
    rows = write_rows(toy_rows(30, seed=3))
    model, served = (cli("evaluate", saved / x, rows, "--json").json() for x in ("model", "served"))
    assert served["metrics"] == pytest.approx(model["metrics"], abs=1e-4)
    answer = cli("predict", saved / "served", "--text", "rain and a storm", "--json").json()
    assert answer["prediction"] == "weather"


def test_int8_rounds_the_encoder_alone(saved, cli, tmp_path):
    result = cli("export", saved / "model", "--output", tmp_path, "--int8", "--json").json()
    assert 0 < result["difference"] < 0.1
    nodes = onnx.load(tmp_path / "model.onnx").graph.node
    rounded = [node.name for node in nodes if node.op_type == "MatMulInteger"]
    assert len(rounded) == 2 * 6  # layers, and matrices in each
    assert all("/encoder/" in name for name in rounded)
    exact, rough = (load_predictor(x).scores(TEXTS[:40]) for x in (saved / "model", tmp_path))
    assert (exact.argmax(1) == rough.argmax(1)).all()


def test_the_documented_snippet_needs_no_torch(saved, snippet, run_without, tmp_path):
    (tmp_path / "served").symlink_to(saved / "served")
    code = snippet(DOCS.read_text()).replace('a storm today"', 'a [SEP] storm"')
    printed = run_without(["torch", "transformers", "hf_cat", "onnx"], code)
    labels, scores = zip(*map(str.split, printed.splitlines()), strict=True)
    model = load_predictor(saved / "model")
    wanted = model.scores(["The soup was good", "Rain and a [SEP] storm"])
    assert list(labels) == [model.spec.labels[i] for i in wanted.argmax(1)]
    np.testing.assert_allclose(np.array(scores, float), wanted.max(1), atol=1e-4)


def test_the_command_predicts_from_an_export_without_torch(saved, run_without):
    code = f"""
import sys
from hf_cat.cli.main import main
sys.argv[1:] = ["predict", {str(saved / "served")!r}, "--text", "rain and a storm", "--json"]
main()
"""
    assert json.loads(run_without(["torch", "transformers"], code))["prediction"] == "weather"


def test_the_export_of_a_newer_format_is_refused(saved, tmp_path):
    shutil.copytree(saved / "served", tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "config.json").read_text())
    assert config["format_version"] == onnx_backend.FORMAT_VERSION
    config["format_version"] += 1
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(CatError, match="Upgrade"):
        load_predictor(tmp_path)


def test_an_export_names_no_local_path(saved):
    everything = b"".join(file.read_bytes() for file in (saved / "served").iterdir())
    for path in (saved.parent, Path(hf_cat.__file__).parent, Path(torch.__file__).parent):
        assert str(path).encode() not in everything


def test_a_wrong_graph_never_replaces_a_good_one(saved, trained, tmp_path, monkeypatch):
    (tmp_path / "model.onnx").write_text("earlier")
    write_graph = graph.write_graph

    def write_another(model, path):
        write_graph(model, path)
        model.classifier.linear.bias.data += 0.01

    monkeypatch.setattr(graph, "write_graph", write_another)
    with pytest.raises(CatError, match="differs from the model"):
        export_onnx(trained().model, tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"model.onnx": "earlier"}


def test_int8_that_ruins_a_model_is_refused(encoder, tmp_path):
    model = BertWithDomainCNN.from_encoder(encoder, num_labels=2, filter_sizes=[], layers=[-1])
    # One huge state, which the next matrix ignores, rounds all the others to zero.
    layer = model.encoder.encoder.layer[-1]
    layer.intermediate.dense.bias.data[0] = 1e4
    layer.output.dense.weight.data *= 1e3
    layer.output.dense.weight.data[:, 0] = 0
    with pytest.raises(CatError, match="without int8"):
        export_onnx(model, tmp_path / "served", int8=True)
    assert not (tmp_path / "served").exists()


def test_an_encoder_that_does_not_export_is_refused_quietly(tmp_path, capfd):
    tokenizer = tiny_tokenizer("wordpiece")
    tokenizer.save_pretrained(tmp_path)
    config = RecurrentEncoderConfig(vocab_size=len(tokenizer), word_sizes=[8], state_sizes=[8])
    RecurrentEncoder(config).save_pretrained(tmp_path)
    model = BertWithDomainCNN.from_encoder(tmp_path, num_labels=2, filter_sizes=[])
    with pytest.raises(CatError, match="does not export"):
        export_onnx(model, tmp_path / "served")
    assert not capfd.readouterr().out


def test_mistakes_get_one_clear_message(saved, cli, tmp_path):
    def refusal(*arguments):
        return cli(*arguments, code=2).err

    model, served = saved / "model", saved / "served"
    assert "is an input" in refusal("export", model, "-o", model, "--overwrite")
    assert "--overwrite" in refusal("export", model, "-o", served)
    assert "is an ONNX export" in refusal("export", served, "-o", tmp_path)
    for file in served.iterdir():
        (tmp_path / file.name).write_bytes(
            file.read_bytes()[: 999 if ".onnx" in file.name else None]
        )
    assert "damaged" in refusal("predict", tmp_path, "--text", "soup")


def test_an_export_has_a_card_whose_command_runs(trained, tmp_path, cli, monkeypatch):
    hf_cat.export(trained(), tmp_path / "served")
    monkeypatch.chdir(tmp_path / "served")
    card = Path("README.md").read_text()
    assert "library_name: onnx" in card and "import pipeline" not in card
    [command] = [line for line in card.splitlines() if line.startswith("hf-cat predict")]
    assert "prediction" in cli(*shlex.split(command)[1:]).out
