"""The snippets in the README, the docs and the cards run, on a tiny encoder and made-up rows."""

import io
import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from accelerate.commands.launch import launch_command_parser

from hf_cat.training import student
from hf_cat.training.settings import ENGLISH_ENCODER, PRESETS
from recipes.recipe import TOY_SETTINGS
from recipes.tables import REPOSITORY, all_pages
from recipes.tiny import WORDS, toy_rows
from tests.legacy_files import write_gensen, write_infersent, write_vectors

BLOCK = re.compile(r"^```(python|bash|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ENCODERS = [ENGLISH_ENCODER, PRESETS["paper"]["encoder"], "sentence-transformers/all-MiniLM-L6-v2"]
# These make or need another environment. `make test` is what runs this file.
SET_UP = re.compile(r"(make|source|export|pip|python -m venv|\.peers/bin/python) ")
SMALLER = {
    "hf_cat compare": "--seeds 1",
    "recipes.run": "--toy --seeds 1 --results results",
    "recipes.tables": "--check",
    "recipes.publish": "--cards cards --outputs outputs",
    "recipes.benchmark.fetch": "--data amazon",
    "recipes.benchmark.run": "--data amazon --sizes few --seeds 1 --results results",
}
MOODS = {"food": "positive", "sport": "negative", "weather": "neutral"}


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture
def workspace(tmp_path, monkeypatch, encoder, hub):
    """A folder with the files that the pages name."""
    monkeypatch.chdir(tmp_path)
    for name in ENCODERS:  # a folder goes before a Hub id of the same name
        shutil.copytree(encoder, name)
    monkeypatch.setitem(PRESETS, "paper", PRESETS["paper"] | TOY_SETTINGS)
    for name in ("recipes", "hub_configs", "docs"):
        Path(name).symlink_to(REPOSITORY / name)

    rows, pairs = toy_rows(1000), toy_rows(30, pairs=True)
    texts = list(zip(rows.inputs, map(MOODS.get, rows.labels), strict=True))
    for name in ("tickets", "new-tickets", "reviews", "new", "test"):
        Path(f"{name}.csv").write_text("\n".join(map(",".join, [("text", "label"), *texts[:30]])))
    Path("inbox.csv").write_text("\n".join(["text", *rows.inputs[:80]]))
    monkeypatch.setattr(student, "MIN_STEPS", 10)
    for name in ("pairs", "more-pairs"):
        lines = [",".join([*x, y]) for x, y in zip(pairs.inputs, pairs.labels, strict=True)]
        Path(f"{name}.csv").write_text("\n".join(["question1,question2,label", *lines]))
    Path("amazon").mkdir()
    lines = [json.dumps({"text": text, "label": label}) for text, label in texts]
    Path("amazon/all.jsonl").write_text("\n".join(lines))

    write_infersent("infersent1.pkl")
    write_vectors(Path("glove.840B.300d.txt"), ["<s>", "</s>", *WORDS])
    for name in ("nli_large_bothskip", "nli_large_bothskip_parse"):
        write_gensen(Path(name), WORDS)


def run_command(line, monkeypatch):
    words = shlex.split(line, comments=True)
    if words[0] == "cat":
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(words[1]).read_bytes())))
        words = words[words.index("|") + 1 : words.index(">")]
    if words[:2] == ["accelerate", "launch"]:  # as one process; test_scale_out.py launches several
        launch = launch_command_parser().parse_args(words[2:])
        assert Path(launch.config_file).is_file()
        words = ["python", "-m", launch.training_script, *launch.training_script_args]
    if words[0] == "hf-cat":
        words = ["python", "-m", "hf_cat", *words[1:]]
    assert words[:2] == ["python", "-m"], f"Nothing runs {line!r}"
    module, arguments = words[2], words[3:]
    name = " ".join([module, *arguments[:1]])
    smaller = shlex.split(SMALLER.get(name, SMALLER.get(module, "")))
    monkeypatch.setattr(sys, "argv", [module, *arguments, *smaller])
    try:
        runpy.run_module(module, run_name="__main__")
    except SystemExit as ending:
        assert not ending.code, line


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize(
    "page", [page for page in all_pages() if BLOCK.search(read(page))], ids=lambda page: page.name
)
def test_a_page_runs_from_top_to_bottom(page, workspace, cli, request, monkeypatch):
    text = read(page)
    if "import ray" in text:
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        ray = pytest.importorskip("ray")
        ray.init(num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1")
        request.addfinalizer(ray.shutdown)
    data = request.getfixturevalue("public_data") if "load_public(" in text else Path.cwd()
    monkeypatch.setenv("HF_CAT_DATA", str(data))
    if "my-model" in text and "--output my-model" not in text:
        cli("train", "tickets.csv", "--output", "my-model", "--method", "frozen")
    names = {}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if not SET_UP.match(line):
                run_command(line, monkeypatch)


@pytest.mark.parametrize("card", sorted(REPOSITORY.glob("model_cards/*.md")), ids=lambda x: x.stem)
def test_a_card_runs_beside_a_model_of_its_kind(card, trained, tmp_path, monkeypatch, capsys):
    ((_, code),) = BLOCK.findall(read(card))
    task = "classification" if "top_k" in code else "regression"
    trained(task, pairs="text_pair" in code).model.save_pretrained(tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert "'score': " in capsys.readouterr().out


@pytest.mark.parametrize("page", all_pages(), ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]
