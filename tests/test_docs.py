"""The snippets in the README, the docs and the cards run, on a tiny encoder and made-up rows."""

import io
import json
import re
import runpy
import shlex
import shutil
import signal
import sys
from importlib.resources import files
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from accelerate.commands.launch import launch_command_parser

from hf_cat import read_dataset
from hf_cat.data.public import PUBLIC
from hf_cat.training.encoder_choice import LARGER_ENCODERS
from hf_cat.training.settings import ENGLISH_ENCODER, PRESETS
from recipes.commands import started
from recipes.labelling.browser import answer, chromium
from recipes.recipe import TOY_SETTINGS
from recipes.tables import REPOSITORY, all_pages
from recipes.tiny import WORDS, toy_rows
from tests.legacy_files import write_gensen, write_infersent, write_vectors

BLOCK = re.compile(r"^```(python|bash|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ENCODERS = [ENGLISH_ENCODER, PRESETS["paper"]["encoder"], "sentence-transformers/all-MiniLM-L6-v2"]
ENCODERS += LARGER_ENCODERS[ENGLISH_ENCODER]
TUTORIAL = REPOSITORY / "docs/tutorial.md"
RAY = REPOSITORY / "docs/ray.md"  # which test_ray.py runs
# These make or need another environment. `make test` is what runs this file.
SET_UP = re.compile(r"(make|source|export|pip|python -m venv|\.peers/bin/python) ")
SMALLER = {
    "hf_cat compare": "--seeds 1",
    "recipes.run": "--toy --seeds 1 --results results",
    "recipes.tables": "--check",
    "recipes.publish": "--cards cards --outputs outputs",
}
MOODS = {"food": "positive", "sport": "negative", "weather": "neutral"}


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return str(page.relative_to(REPOSITORY))


@pytest.fixture
def workspace(tmp_path, monkeypatch, encoder, hub, few_steps):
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
    Path("logs").mkdir()
    for name in ("monday", "tuesday"):
        shutil.copy("inbox.csv", f"logs/{name}.csv")
    for name in ("pairs", "more-pairs"):
        lines = [",".join([*x, y]) for x, y in zip(pairs.inputs, pairs.labels, strict=True)]
        Path(f"{name}.csv").write_text("\n".join(["question1,question2,label", *lines]))
    # Numbered, since the benchmark tests on no text that its pool has.
    lines = [json.dumps({"text": f"{x} {i}", "label": y}) for i, (x, y) in enumerate(texts * 11)]
    for name in ("amazon", "mr"):
        Path(name).mkdir()
        Path(name, "all.jsonl").write_text("\n".join(lines[: PUBLIC[name].rows["all"]]))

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
    "page",
    [x for x in all_pages() if BLOCK.search(read(x)) and x not in (TUTORIAL, RAY)],
    ids=name_of,
)
def test_a_page_runs_from_top_to_bottom(page, workspace, cli, monkeypatch):
    text = read(page)
    monkeypatch.setenv("HF_CAT_DATA", str(Path.cwd()))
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


def label_in_the_browser(arguments):
    sample = read_dataset(str(files("hf_cat") / "data/demo.jsonl"))
    truth = dict(zip(sample["text"], sample["label"], strict=True))
    with chromium() as browser, started(*arguments, "--no-browser") as (process, url):
        page = browser.new_page()
        page.goto(url)
        for done in range(1, 101):
            answer(page, [truth[page.locator(".text").text_content()]], multi_label=False)
            page.get_by_text(f"{done} of 200 texts answered").wait_for()
        process.send_signal(signal.SIGINT)
        process.wait()


def serve_and_ask(arguments, curl):
    with started(*arguments, "--port", 0) as (_, url):
        request = Request(url, curl[-1].encode(), dict([curl[curl.index("-H") + 1].split(": ")]))
        with urlopen(request) as reply:
            return json.load(reply)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_the_tutorial_runs(workspace, monkeypatch):
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", read(TUTORIAL), re.DOTALL | re.M):
        lines = list(map(shlex.split, code.splitlines()))
        if language == "python":
            exec(code, {})
        elif language == "bash":
            for line in code.splitlines():
                run_command(line, monkeypatch)
        elif lines[0][1] == "label":
            label_in_the_browser(lines[0][1:])
        else:
            [scores] = serve_and_ask(lines[0][1:], lines[1])
    assert len(Path("labelled.csv").read_text().splitlines()) == 1 + 100
    assert "95% interval" in Path("shares.html").read_text()
    assert {"billing", "delivery"} < {one["label"] for one in scores}


def test_the_notebook_runs(workspace, capsys):
    cells, names = json.loads(read(TUTORIAL.with_suffix(".ipynb")))["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert "My parcel never came" in capsys.readouterr().out


@pytest.mark.parametrize("card", sorted(REPOSITORY.glob("model_cards/*.md")), ids=lambda x: x.stem)
def test_a_card_runs_beside_a_model_of_its_kind(card, trained, tmp_path, monkeypatch, capsys):
    ((_, code),) = BLOCK.findall(read(card))
    task = "classification" if "top_k" in code else "regression"
    trained(task, pairs="text_pair" in code).model.save_pretrained(tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert "'score': " in capsys.readouterr().out


@pytest.mark.parametrize("page", all_pages(), ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]
