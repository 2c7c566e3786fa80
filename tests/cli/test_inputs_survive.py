"""No output replaces an input, however its path is spelt, and --overwrite does not change that."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import hf_cat
from hf_cat import CatClassifier, CatError
from hf_cat.files.atomic import atomic_folder, check_output
from hf_cat.files.inputs import input_files
from recipes.tiny import TOPICS, toy_rows


@pytest.fixture(autouse=True)
def files(write_rows, save, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(toy_rows(30))
    save("\n".join(["text", *toy_rows(20, seed=1).inputs]), "pool.csv")
    save(json.dumps(list(TOPICS)), "classes.json")
    for name in ("data/train.csv", "vectors.json", "runs/checkpoint-1/rows.csv"):
        save("text,label\ngood soup,food\n", name)
    save("text\ngood soup\n", "out.csv.hf-cat/predictions.csv")
    for name in ("model", "older"):
        with atomic_folder(name) as draft:
            for file in ("config.json", "tokenizer.json", "report.html"):
                (draft / file).write_text("{}")
    save('{"base_model_name_or_path": "model"}', "adapter/adapter_config.json")
    shutil.copytree(encoder, "encoder")
    Path("symbolic.jsonl").symlink_to("rows.jsonl")
    Path("hard.jsonl").hardlink_to("rows.jsonl")
    Path("hard.csv").hardlink_to("data/train.csv")
    Path("latest").symlink_to("model")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "suggest pool.csv rows.jsonl -o rows.jsonl",
        "suggest pool.csv --labels classes.json -o classes.json",
        "suggest pool.csv --encoder encoder -o encoder/config.json",
        "audit rows.jsonl -o symbolic.jsonl",
        "audit symbolic.jsonl -o data/../rows.jsonl",
        "audit rows.jsonl -o hard.jsonl",
        "audit rows.jsonl/ -o rows.jsonl",
        "audit rows.jsonl/. -o rows.jsonl",
        "audit data -o data/train.csv",
        "audit data -o hard.csv",
        "evaluate model rows.jsonl --report rows.jsonl",
        "evaluate model rows.jsonl --report latest/report.html",
        "evaluate model rows.jsonl --against older --report older/config.json",
        "compare data --test rows.jsonl --report rows.jsonl",
        "compare data --word-vectors vectors.json --report vectors.json",
        "predict model pool.csv -o pool.csv",
        "predict latest --text soup -o model/tokenizer.json",
        "train rows.jsonl --encoder encoder -o encoder",
        "train data -o data",
        "train model/tokenizer.json -o model",
        "train rows.jsonl --labels encoder/config.json -o encoder",
        "train rows.jsonl --validation pool.csv -o new --report pool.csv",
        "train rows.jsonl --test pool.csv -o new --report pool.csv",
        "train rows.jsonl --unlabelled pool.csv -o new --report pool.csv",
        "train rows.jsonl --encoder encoder -o new --checkpoints encoder",
        "train runs/checkpoint-1/rows.csv -o new --checkpoints runs",
        "distill model pool.csv -o latest",
        "distill adapter pool.csv -o model",
        "export model -o latest",
        "demo --encoder encoder -o encoder",
        "label rows.jsonl -o hard.jsonl",
        "label pool.csv --labels classes.json -o classes.json",
        "label out.csv.hf-cat/predictions.csv -o out.csv",
        "label data -o data/labelled.csv",
    ],
)
def test_every_command_refuses(cli, line):
    before = everything()
    for more in ([], ["--overwrite"]):
        message = cli(*line.split(), *more, code=2).err
        assert "is an input" in message and "--overwrite" not in message
    assert everything() == before


def test_redirected_streams_count(cli, saved, monkeypatch):
    with Path("rows.jsonl").open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "is an input" in cli("audit", "-", "-o", "rows.jsonl", "--overwrite", code=2).err
    rows = hf_cat.predict(saved(), "pool.csv")
    with Path("pool.csv").open("a") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        with pytest.raises(CatError, match="is an input"):
            rows.save(None)


def test_results_remember_their_inputs(saved, tmp_path, monkeypatch):
    model, options = saved(), {"encoder": "encoder"}
    trained = hf_cat.train(["rows.jsonl", "pool.csv"], method="probe", **options)
    results = [
        trained,
        trained.result.estimate,
        hf_cat.evaluate(model, "rows.jsonl"),
        hf_cat.evaluate(model, "rows.jsonl", against=trained),
        hf_cat.compare("rows.jsonl", "bow", seeds=1, **options),
    ]
    saves = [
        hf_cat.predict(trained, "rows.jsonl").save,
        hf_cat.suggest(["pool.csv", "rows.jsonl"], 2, **options).save,
    ]
    fitted = CatClassifier.from_pretrained(model).set_params(**options)
    with pytest.raises(CatError, match="is an input"):
        fitted.save_pretrained("encoder")
    monkeypatch.chdir("data")
    for result in results:
        with pytest.raises(CatError, match="is an input"):
            hf_cat.report(result, "../rows.jsonl", overwrite=True)
    for save in saves:
        with pytest.raises(CatError, match="is an input"):
            save(tmp_path / "hard.jsonl", overwrite=True)
    with pytest.raises(CatError, match="is an input"):
        hf_cat.predict(fitted, ["soup"]).save(model / "config.json", overwrite=True)


@pytest.mark.parametrize(
    ("source", "output"), [("rows.jsonl", "."), ("model", "model/served"), (".", "model")]
)
def test_a_folder_that_loses_no_input_is_written_again_and_again(source, output):
    before = Path("rows.jsonl").read_bytes()
    for _ in range(2):
        check_output(output, overwrite=True, folder=True, inputs=input_files(source))
        with atomic_folder(output) as draft:
            (draft / "config.json").write_text("new")
    assert Path("rows.jsonl").read_bytes() == before


def test_a_model_is_saved_over_itself_but_not_over_its_encoder(encoder, tmp_path):
    own, saved = shutil.copytree(encoder, tmp_path / "own"), tmp_path / "saved"
    model = hf_cat.BertWithDomainCNN.from_encoder(own, labels=["a", "b"], filter_sizes=[])
    with pytest.raises(hf_cat.CatError, match="which is an input"):
        model.save_pretrained(own)
    assert (own / "config.json").read_bytes() == Path(encoder, "config.json").read_bytes()
    model.save_pretrained(saved)
    hf_cat.BertWithDomainCNN.from_pretrained(saved).save_pretrained(saved)
