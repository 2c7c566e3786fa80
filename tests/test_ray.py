"""The example of docs/ray.md, on a file with line breaks in its texts that spans several blocks."""

import re
from pathlib import Path

import pandas as pd
import pytest

import hf_cat
from recipes.tables import REPOSITORY
from recipes.tiny import toy_rows

ROWS = 40_000


def test_two_workers_answer_every_row(trained, tmp_path, monkeypatch, request):
    ray = pytest.importorskip("ray", reason="`make test-ray` runs this")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    trained().model.save_pretrained("my-model")
    texts = [text.replace(" ", "\n") for text in toy_rows(200, seed=5).inputs]
    wanted = {row["text"]: row["prediction"] for row in hf_cat.predict(trained(), texts)}
    table = {"id": range(ROWS), "text": texts * (ROWS // 200), "notes": "a line\n" * 70}
    pd.DataFrame(table).to_csv("new-tickets.csv", index=False)
    assert Path("new-tickets.csv").stat().st_size > 20e6

    ray.init(num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1")
    request.addfinalizer(ray.shutdown)
    [code] = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/ray.md").read_text(), re.DOTALL)
    exec(code, {})
    found = pd.read_parquet("answers")
    assert sorted(found["id"]) == list(range(ROWS))
    assert list(found["prediction"]) == list(found["text"].map(wanted))
