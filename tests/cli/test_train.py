"""`hf-cat train` and `hf-cat demo`, on clean data and on awkward data."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from hf_cat import CatClassifier
from hf_cat.training.encoder.callbacks import QuietProgress
from hf_cat.training.methods import METHODS
from recipes.tiny import TOPICS, WORDS, toy_rows

CLEAR = [" ".join(words) for words in TOPICS.values()]
RUSSIAN = ["очень вкусная пицца", "сегодня идёт дождь", "отличный горячий суп", "будет буря"]


def rows(inputs, labels):
    return replace(toy_rows(1), inputs=list(inputs), labels=list(labels))


@pytest.fixture(autouse=True)
def small_cnn(monkeypatch):
    """Beside a tiny encoder, a CNN of the usual size would take nearly all the time."""
    small = {"word_size": 16, "num_filters": 16, "filter_sizes": [3]}
    for name, method in METHODS.items():
        architecture = replace(method.architecture, options=small)
        monkeypatch.setitem(METHODS, name, replace(method, architecture=architecture))


@pytest.fixture
def train(cli, encoder, write_rows, tmp_path):
    """Train into `model`. The quickest method is the default."""

    def run(data, *flags, method="probe", code=0):
        chosen = ["--encoder", encoder, "--method", method, "--output", tmp_path / "model"]
        return cli("train", write_rows(data), *chosen, *flags, code=code)

    return run


def test_the_summary_says_how_good_the_model_is_and_how_to_load_it(train):
    lines = train(toy_rows(60), method="auto").out.splitlines()
    assert any(line.startswith("Estimated accuracy") and "95% interval" in line for line in lines)
    assert any("out of fold" in line for line in lines)
    assert any("Macro-F1" in line for line in lines)
    scope = {}
    exec(lines[-1].strip(), scope)
    assert scope["model"].predict(CLEAR).tolist() == list(TOPICS)


@pytest.mark.parametrize(
    ("task", "pairs", "metric"),
    [
        ("classification", False, "accuracy"),
        ("multi_label", False, "f1_micro"),
        ("regression", False, "pearson"),
        ("classification", True, "accuracy"),
    ],
)
def test_json_for_each_task(train, encoder, task, pairs, metric):
    result = train(toy_rows(90, task, pairs=pairs), "--json").json()
    assert (result["method"], result["encoder"], result["task"]) == ("probe", encoder, task)
    assert result["seconds"] > 0
    low, high = result["interval"][metric]
    assert 0.5 < low <= result["metrics"][metric] <= high <= 1


def test_stars_are_classes_unless_the_task_is_given(train):
    data = rows(toy_rows(30).inputs, [1, 3, 5] * 10)
    assert train(data, "--json").json()["task"] == "classification"
    assert "Pearson" in train(data, "--task", "regression", "--overwrite").out


def test_no_path_or_text_of_the_users_is_saved(train, tmp_path):
    train(toy_rows(30), method="frozen")
    saved = contents(tmp_path / "model")
    assert "report.html" in saved
    for name, content in saved.items():
        assert bytes(tmp_path.parent) not in content, name
        assert not any(text.encode() in content for text in toy_rows(30).inputs), name


@pytest.mark.parametrize("method", ["frozen", "contrastive", "joint"])
def test_without_the_cnn_no_word_is_saved(train, tmp_path, method):
    result = train(toy_rows(30), "--no-cnn", "--epochs", 1, "--json", method=method).json()
    assert result["metrics"]["accuracy"] > 0.6
    saved = {name.partition(".")[0] for name in load_file(tmp_path / "model/model.safetensors")}
    assert saved - {"familiarity"} == {"encoder", "classifier"}
    assert CatClassifier.from_pretrained(tmp_path / "model").use_cnn is False


@pytest.mark.parametrize("method", ["cnn", "cca", "kcca"])
def test_a_method_that_needs_the_cnn_is_refused_without_it(cli, encoder, write_rows, method):
    flags = ["--encoder", encoder, "--methods", method, "--no-cnn"]
    assert "the CNN" in cli("compare", write_rows(toy_rows(30)), *flags, code=2).err


def test_the_demo_declares_its_sample_and_predicts(cli, encoder, tmp_path):
    out = cli("demo", "--encoder", encoder, "--output", tmp_path / "demo").out
    assert "model-written" in out
    assert "charged twice" in out
    assert len(CatClassifier.from_pretrained(tmp_path / "demo").classes_) in (5, 6)


@pytest.mark.parametrize("method", ["auto", "joint"])
def test_a_class_with_one_row_is_kept_and_named(train, tmp_path, method):
    data = toy_rows(30)
    out = train(
        rows([*data.inputs, "zzz"], [*data.labels, "lone"]), "--epochs", 1, method=method
    ).out
    assert "Only one row has the label 'lone'" in out
    assert "lone" in CatClassifier.from_pretrained(tmp_path / "model").classes_


@pytest.mark.parametrize("method", ["auto", "joint"])
def test_two_rows_a_class(train, tmp_path, method):
    data = toy_rows(6)
    train(data, method=method)
    assert CatClassifier.from_pretrained(tmp_path / "model").score(data.inputs, data.labels) > 0.6


def test_balancing_finds_more_of_a_rare_class(train, tmp_path):
    data, test = toy_rows(300), toy_rows(90, seed=1)
    kept = [i for i, label in enumerate(data.labels) if label != "food" or i < 30]  # 95 to 5
    skewed = rows([data.inputs[i] for i in kept], [data.labels[i] == "food" for i in kept])

    def chance_of_rare(*flags):
        assert "macro-F1" in train(skewed, "--overwrite", *flags).out
        return CatClassifier.from_pretrained(tmp_path / "model").predict_proba(test.inputs[::3])[
            :, 1
        ]

    balanced = chance_of_rare("--class-weight", "balanced")
    assert balanced.mean() > chance_of_rare().mean()
    assert (balanced > 0.5).mean() > 0.7


def test_hundreds_of_classes(train):
    names = [f"{a} {b}" for i, a in enumerate(WORDS) for b in WORDS[:i]][:200]
    texts = [" ".join([name] * times) for name in names for times in (2, 3, 4)]
    result = train(rows(texts, [name for name in names for _ in range(3)]), "--json").json()
    assert result["metrics"]["accuracy"] > 0.5
    assert any("too alike to keep near-duplicates apart" in note for note in result["notes"])


def test_rows_sorted_by_label(train):
    data = toy_rows(90)
    in_order = data.select(sorted(range(90), key=data.labels.__getitem__))
    assert train(in_order, "--json", method="joint").json()["metrics"]["accuracy"] > 0.85


def test_long_documents_are_counted(train):
    data = toy_rows(30)
    long = rows([text + " the" * 500 * (i < 4) for i, text in enumerate(data.inputs)], data.labels)
    out = train(long, "--max-length", 20).out
    assert "4 of 30 rows exceed 20 tokens" in out
    assert "--max-length" in out


@pytest.mark.parametrize("flags", [[], ["--cross-validate"]])
def test_duplicates_do_not_flatter_the_estimate(train, flags):
    texts = toy_rows(60).inputs
    unlearnable = ["heads" if i // 3 % 2 else "tails" for i in range(60)]
    data = rows(texts * 2 + [text.upper() for text in texts], unlearnable * 3)
    assert train(data, "--json", *flags).json()["metrics"]["accuracy"] < 0.7


def test_the_test_file_is_scored_with_its_overlap_and_new_labels(train, write_rows):
    data = toy_rows(60)
    test = write_rows(
        rows([*data.inputs[:2], *CLEAR[:2]], ["food", "sport", "food", "art"]), "t.jsonl"
    )
    result = train(data, "--test", test, "--json").json()
    assert (result["rows"], result["metrics"]["accuracy"]) == (4, 0.75)
    assert (result["test_overlap"], result["unseen_labels"]) == (2, ["art"])
    assert result["estimate"]["rows"] == 60


def test_test_rows_choose_nothing(train, write_rows, tmp_path):
    train(toy_rows(30))
    without = (tmp_path / "model" / "model.safetensors").read_bytes()
    train(toy_rows(30), "--overwrite", "--test", write_rows(toy_rows(9, seed=1), "t.jsonl"))
    assert (tmp_path / "model" / "model.safetensors").read_bytes() == without


def test_the_language_chooses_the_encoder(cli, encoders, write_rows, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_cat.training.pipeline.ENGLISH_ENCODER", encoders("bert"))
    monkeypatch.setattr("hf_cat.training.pipeline.MULTILINGUAL_ENCODER", encoders("roberta"))
    flags = ["--method", "probe", "--output", tmp_path / "model", "--overwrite", "--json"]
    assert cli("train", write_rows(toy_rows(9)), *flags).json()["encoder"] == encoders("bert")
    result = cli("train", write_rows(rows(RUSSIAN, "abab")), *flags).json()
    assert result["encoder"] == encoders("roberta")
    assert "multilingual" in " ".join(result["notes"])


@pytest.mark.filterwarnings("always")
@pytest.mark.parametrize("family", ["bert", "roberta"])  # unknown tokens, and byte by byte
def test_an_encoder_that_cannot_tokenise_the_text_draws_a_warning(train, encoders, family):
    flags = ["--encoder", encoders(family), "--overwrite"]
    assert (
        "Warning: The encoder cannot tokenise" in train(rows([*RUSSIAN, "да"], "ababa"), *flags).err
    )
    assert "cannot tokenise" not in train(toy_rows(9), *flags).err


def test_an_interrupted_run_resumes_to_the_same_model(train, tmp_path, monkeypatch):
    def run(folder, *flags, code=0):
        flags = ["--epochs", 3, "--checkpoints", tmp_path / folder, "--overwrite", *flags]
        return train(toy_rows(36), *flags, method="finetune", code=code)

    run("whole")
    whole = load_file(tmp_path / "model" / "model.safetensors")
    whole = {name: tensor.clone() for name, tensor in whole.items()}
    steps = []

    def interrupt_once(self, args, state, control, **_):
        steps.append(state.global_step)
        if steps == [1, 2, 3]:
            raise KeyboardInterrupt

    monkeypatch.setattr(QuietProgress, "on_step_end", interrupt_once)
    run("parts", code=130)
    assert "other data or settings" in run("parts", "--seed", 1, code=2).err
    run("parts")
    assert steps == [1, 2, 3, 3, 4, 5, 6]
    resumed = load_file(tmp_path / "model" / "model.safetensors")
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_overwriting_needs_the_flag_and_spares_other_files(train, tmp_path):
    train(toy_rows(9))
    (tmp_path / "model" / "notes.txt").write_text("mine")
    assert "--overwrite" in train(toy_rows(12), code=2).err
    train(toy_rows(12), "--overwrite")
    assert (tmp_path / "model" / "notes.txt").read_text() == "mine"
    config = json.loads((tmp_path / "model" / "config.json").read_text())
    assert config["training_summary"]["rows"] == 12


@pytest.mark.parametrize(
    ("error", "code"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left on device"), 2)]
)
def test_ctrl_c_or_a_full_disk_leaves_the_earlier_model(train, tmp_path, monkeypatch, error, code):
    def fail(*_, **__):
        raise error

    train(toy_rows(9))
    before = contents(tmp_path / "model")
    monkeypatch.setattr("transformers.PreTrainedTokenizerBase.save_pretrained", fail)
    train(toy_rows(12), "--overwrite", code=code)
    assert contents(tmp_path / "model") == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "rows.jsonl"]


# The real command, told that stderr is a terminal, which stalls once the new weights are written.
STALLING_RUN = """
import sys, time
from wrapt import when_imported
from hf_cat.cli.main import main

@when_imported("transformers.tokenization_utils_base")
def stall(module):
    def wait(*args, **kwargs):
        print("saving", flush=True)
        time.sleep(600)
    module.PreTrainedTokenizerBase.save_pretrained = wait

sys.stderr.isatty = lambda: True
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_run_killed_while_it_saves_leaves_the_earlier_model(train, encoder, tmp_path):
    train(toy_rows(60))
    before = contents(tmp_path / "model")
    flags = ["--encoder", encoder, "--method", "probe", "--output", "model", "--overwrite"]
    quiet = ("HF_HUB_DISABLE_PROGRESS_BARS", "TRANSFORMERS_VERBOSITY", "HF_HUB_VERBOSITY")
    with subprocess.Popen(
        [sys.executable, "-c", STALLING_RUN, "train", "rows.jsonl", *flags],
        cwd=tmp_path,
        env={name: value for name, value in os.environ.items() if name not in quiet},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        first_line = process.stdout.readline()
        process.kill()
        err = process.stderr.read()
    assert (first_line, process.returncode) == ("saving\n", -signal.SIGKILL), err
    assert list(tmp_path.glob("**/.*/**/model.safetensors"))
    assert contents(tmp_path / "model") == before
    assert CatClassifier.from_pretrained(tmp_path / "model").predict(CLEAR).tolist() == list(TOPICS)

    # Only the command's own lines and bars reached the terminal.
    own = ("Training", "Encoding")
    assert [line for line in err.splitlines() if line.strip() and not line.startswith(own)] == []
    train(toy_rows(60), "--overwrite")
    assert not list(tmp_path.glob(".*"))
