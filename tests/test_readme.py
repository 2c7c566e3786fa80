"""The README's commands and code run as they are written, on a tiny encoder."""

import re
import shlex
from pathlib import Path

import pytest

from recipes.tiny import toy_rows

README = (Path(__file__).parent.parent / "README.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def tickets(tmp_path, monkeypatch, encoder):
    data = toy_rows(24)
    lines = [f"{text},{label}\n" for text, label in zip(data.inputs, data.labels, strict=True)]
    (tmp_path / "tickets.csv").write_text("message,topic\n" + "".join(lines))
    (tmp_path / "new-tickets.csv").write_text("id,message\n1,rain and frost\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hf_cat.training.train.ENGLISH_ENCODER", encoder)


def test_the_commands(cli):
    for command in re.findall(r"^hf-cat (.*)$", README, re.MULTILINE):
        cli(*shlex.split(command))
    assert Path("answers.xlsx").exists()
    assert Path("my-model/report.html").exists()


def test_the_python():
    names = {}
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], names)
    assert names["classify"]("rain and frost")[0]["label"] == "weather"
