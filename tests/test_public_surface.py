"""All that public_surface.txt names exists. test_docs.py runs the docs' snippets."""

import inspect
import re
from collections import defaultdict
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name

import pytest

from recipes.tiny import toy_rows

PINNED = defaultdict(set)
for line in Path(__file__).with_name("public_surface.txt").read_text().splitlines():
    if line and not line.startswith("#"):
        subject, names = line.split(": ")
        PINNED[subject].update(names.split())


def subjects(pattern):
    return [subject for subject in PINNED if re.fullmatch(pattern, subject)]


@pytest.mark.parametrize("subject", subjects(r"[\w.]+"))
def test_attributes(subject):
    value = resolve_name(subject)
    declared = {field.name for field in fields(value)} if is_dataclass(value) else set()
    assert [name for name in PINNED[subject] - declared if not hasattr(value, name)] == []


@pytest.mark.parametrize("subject", subjects(r".*\(\)"))
def test_parameters(subject):
    parameters = inspect.signature(resolve_name(subject.removesuffix("()"))).parameters
    found = set(parameters)
    for place, name in enumerate(name for name in parameters if name != "self"):
        if parameters[name].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD:
            found.add(f"{name}@{place}")
    assert PINNED[subject] - found == set()


@pytest.mark.parametrize("subject", subjects(".* --help"))
def test_flags(subject, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")  # so that no flag is cut short
    shown = re.sub(r"\x1b\[[\d;]*m", "", cli(*subject.split()[1:]).out)
    assert PINNED[subject] - set(re.findall(r"[\w+-]+", shown)) == set()


def test_json_keys(cli, encoder, write_rows, save, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_cat.training.distillation.student.MIN_STEPS", 1)  # only for speed
    rows, model = write_rows(toy_rows(30)), tmp_path / "model"
    pool = save("\n".join(["text", *toy_rows(80, seed=1).inputs]))
    commands = {
        "inspect": [rows],
        "train": [rows, "--encoder", encoder, "--method", "probe", "--output", model],
        "evaluate": [model, rows, "--against", model],
        "predict": [model, rows, "--output", tmp_path / "answers.csv"],
        "export": [model, "--output", tmp_path / "served"],
        "suggest": [rows, pool, "--encoder", encoder, "--count", 2],
        "distill": [model, pool, "--output", tmp_path / "fast"],
        "explain": [model, "--text", "soup"],
        "audit": [rows, "--encoder", encoder],
    }
    printed = {
        f"hf-cat {command} --json": set(cli(command, *arguments, "--json").json())
        for command, arguments in commands.items()
    }
    assert printed == {subject: PINNED[subject] for subject in subjects(".* --json")}
