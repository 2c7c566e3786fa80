"""`predict` on a data set in many files."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hf_cat
from hf_cat import CatError
from recipes.tiny import toy_rows

TEXTS = toy_rows(30, seed=3).inputs
SCHEMA = pa.schema({"id": pa.int16(), "text": pa.large_string(), "at": pa.timestamp("ms", "UTC")})


def write(name, texts):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    columns = [range(len(texts)), texts, [0] * len(texts)]
    pq.write_table(pa.table(list(map(list, columns)), schema=SCHEMA), name)


@pytest.fixture(autouse=True)
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("logs/day=1/part-0.parquet", TEXTS[:20])
    write("logs/day=1/part-1.parquet", [])
    write("logs/day=2/part-0.parquet", ["", None])
    write("logs/day=3/part-0.parquet", TEXTS[20:])
    write("logs/_temporary/part-9.parquet", TEXTS)
    Path("logs/_SUCCESS").touch()


@pytest.mark.parametrize("task", ["classification", "multi_label", "regression"])
def test_every_shard_has_the_same_schema_whatever_its_answers(task, trained):
    top_k = 1 if task == "regression" else 2
    done = hf_cat.predict_shards(trained(task), "logs", "answers", top_k=top_k)
    assert (done.shards, done.rows, done.undecided) == (4, 32, 2)
    [schema] = {pq.read_schema(file).remove_metadata() for file in Path("answers").glob("*/*")}
    assert list(schema)[:3] == list(SCHEMA)
    found = pq.read_table("answers").to_pydict()
    wanted = list(hf_cat.predict(trained(task), found["text"][:20]))
    assert found["score"][:20] == pytest.approx([row["score"] for row in wanted], abs=1e-4)
    assert found["day"] == [1] * 20 + [2] * 2 + [3] * 10


def test_it_resumes_after_a_failure_and_answers_a_changed_shard_again(trained):
    Path("logs/day=3/part-0.parquet").write_text("cut off")
    with pytest.raises(CatError, match="day=3"):
        hf_cat.predict_shards(trained(), "logs", "answers")
    with Path("answers/_hf_cat_shards.jsonl").open("a") as journal:
        journal.write('\n{"name": "day')
    write("logs/day=3/part-0.parquet", TEXTS[20:])
    assert hf_cat.predict_shards(trained(), "logs", "answers").resumed == 3
    write("logs/day=1/part-0.parquet", TEXTS[:5])
    done = hf_cat.predict_shards(trained(), "logs/*/*.parquet", "answers")
    assert (done.resumed, done.rows, len(pq.read_table("answers"))) == (3, 17, 17)


def test_the_answers_of_two_models_or_options_never_mix(trained):
    hf_cat.predict_shards(trained(), "logs", "answers")
    Path("answers/_notes.txt").write_text("mine")
    for model, options in [(trained(), {"min_confidence": 0.9}), (trained("multi_label"), {})]:
        with pytest.raises(CatError, match="another model, or of other options"):
            hf_cat.predict_shards(model, "logs", "answers", **options)
    hf_cat.predict_shards(model, "logs/day=[13]/*0.parquet", "answers", overwrite=True)
    assert len(pq.read_table("answers")) == 30 and Path("answers/_notes.txt").exists()


def test_a_cascade_with_another_threshold_is_another_model(trained):
    cascade = hf_cat.distill(trained(), toy_rows(100, seed=5).inputs, cascade=True).model
    cascade.config.cascade_threshold = 0
    hf_cat.predict_shards(cascade, "logs", "answers")
    cascade.config.cascade_threshold = 0.01
    with pytest.raises(CatError, match="another model"):
        hf_cat.predict_shards(cascade, "logs", "answers")


@pytest.mark.parametrize("output", ["logs", "logs/day=1", ".", "link"])
def test_no_shard_is_overwritten(output, trained):
    Path("link").symlink_to("logs")
    with pytest.raises(CatError, match="inputs"):
        hf_cat.predict_shards(trained(), "logs", output, overwrite=True)


def test_the_command_takes_a_folder_a_pattern_or_what_a_shell_makes_of_one(trained, cli):
    trained().model.save_pretrained("model")
    Path("csv").mkdir()
    for name, texts in {"a.csv": TEXTS[:20], "b.csv.gz": ["two\nlines"]}.items():
        pd.DataFrame({"id": "007", "text": texts}).to_csv(f"csv/{name}", index=False)
    for run, data in enumerate([["csv"], ["csv/*.csv*"], ["csv/a.csv", "csv/b.csv.gz"]]):
        printed = json.loads(cli("predict", "model", *data, "-o", "csv/answers", "--json").out)
        assert (printed["rows"], printed["resumed"]) == (21, 2 if run else 0)
    [row] = pd.read_csv("csv/answers/b.csv.gz", dtype=str).to_dict("records")
    assert (row["id"], row["text"], len(row)) == ("007", "two\nlines", 4)
    assert "a folder" in cli("predict", "model", "csv/*.csv", "-o", "all.csv", code=2).err


def test_it_replaces_only_its_own_answers_for_the_same_shard(trained):
    hf_cat.predict_shards(trained(), "logs/day=1/*0.parquet", "answers")
    write("answers/part-1.parquet", ["the user's own"])
    for data in ("logs/day=3", "logs/day=1"):
        with pytest.raises(CatError, match="does not hold the answers"):
            hf_cat.predict_shards(trained(), data, "answers")
    assert len(pq.read_table("answers/part-0.parquet")) == 20
    assert hf_cat.predict_shards(trained(), "logs/day=1", "answers", overwrite=True).resumed == 0


def test_it_follows_links_names_what_it_skips_and_reads_no_earlier_answers(trained, caplog):
    write("elsewhere/part-0.parquet", TEXTS[:3])
    Path("logs/day=4").symlink_to("../elsewhere")
    Path("logs/more.csv.zst").write_text("unread")
    for output in ("logs/answers", "logs/again"):
        assert hf_cat.predict_shards(trained(), "logs", output).rows == 35
    assert "more.csv.zst" in caplog.text
