"""When the input is at fault: exit 2, one plain message, and no long wait."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from recipes.tiny import toy_rows


@pytest.fixture(autouse=True)
def files(write_rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(toy_rows(12))
    write_rows(toy_rows(12, "regression"), "values.jsonl")
    write_rows(toy_rows(12, pairs=True), "pairs.jsonl")
    Path("one.csv").write_text("text,label\ngood soup,a\nbad soup,a\n")
    Path("none.csv").write_text("text,label\ngood soup,\nbad soup,\n")
    Path("empty").mkdir()


def refusal(cli, line):
    result = cli(*line.split(), code=2)
    assert result.out == ""
    assert result.err.count("Error") == 1
    assert "Traceback" not in result.err
    assert not Path("out").exists()
    return result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("./missing.csv", "missing.csv"),
        ("one.csv", "at least two classes"),
        ("none.csv", "no usable rows"),
        ("rows.jsonl --label-column nope", "nope"),
        ("rows.jsonl --method magic", "Unknown method"),
        ("rows.jsonl --task ranking", "Unknown task"),
        ("rows.jsonl --epochs 0", "positive"),
        ("rows.jsonl --seed -1", "seed"),
        ("rows.jsonl --method frozen --lora-rank 4", "such as joint"),
        ("rows.jsonl --word-vectors ./missing.txt", "missing.txt"),
        ("rows.jsonl --test ./missing.csv", "missing.csv"),
        ("rows.jsonl --validation pairs.jsonl", "both hold pairs"),
        ("values.jsonl --class-weight balanced", "for classification"),
        ("rows.jsonl --output one.csv", "is a file"),
        ("rows.jsonl --output one.csv/model", "Cannot write"),
        ("rows.jsonl --method joint --checkpoints one.csv/runs", "Cannot write"),
    ],
)
def test_training_is_refused_before_the_encoder_loads(cli, flags, message):
    # This encoder cannot load, so any later refusal would have another message.
    assert message in refusal(cli, f"train --encoder empty --output out {flags}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train rows.jsonl --encoder empty --output out", "Cannot load the encoder 'empty'"),
        ("predict empty", "either a file or --text"),
        ("predict empty rows.jsonl --text a", "either a file or --text"),
        ("predict empty --text a --text b --text-pair c", "one --text-pair for each"),
        ("predict empty rows.jsonl --text-pair c", "goes with --text"),
        ("discover rows.jsonl --model empty --max-length 9", "leave out --max-length"),
        ("predict empty rows.jsonl --output out.docx", "no format"),
        ("predict empty --text a", "not an hf_cat model"),
        ("evaluate ./no/such/model rows.jsonl", "no such folder"),
        ("evaluate one.csv rows.jsonl", "one.csv"),
        ("inspect ./missing.csv", "missing.csv"),
    ],
)
def test_other_mistakes(cli, line, message):
    assert message in refusal(cli, line)


@pytest.fixture
def hub_at(monkeypatch, tmp_path):
    """Point the libraries at a port, as HF_ENDPOINT does, and list the pauses between retries."""
    pauses = []

    def point(port):
        endpoint = f"http://127.0.0.1:{port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        # transformers keeps a client, which would send every later test to this port too.
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("time.sleep", pauses.append)
        return pauses

    return point


FROM_THE_HUB = ["train rows.jsonl --output out --encoder me/tpyo", "predict me/tpyo --text a"]


@pytest.mark.parametrize("line", FROM_THE_HUB)
def test_an_unreachable_hub_is_not_waited_for(cli, hub_at, line):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, but not listening
        pauses = hub_at(closed.getsockname()[1])
        assert "the Hub cannot be reached" in refusal(cli, line)
    assert not pauses


class EmptyHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("line", FROM_THE_HUB)
def test_a_misspelt_name_is_answered_at_once(cli, hub_at, line):
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            pauses = hub_at(server.server_port)
            message = refusal(cli, line)
        finally:
            server.shutdown()
    assert "'me/tpyo'" in message
    assert "Check the spelling" in message
    assert not pauses


def test_a_model_that_is_a_file_or_has_no_tokenizer_is_named_as_such(cli, saved):
    model = saved()
    assert "a model is a folder" in cli("predict", model / "config.json", "--text", "a", code=2).err
    for path in model.glob("tokenizer*"):
        path.unlink()
    assert "tokenizer files are missing" in cli("predict", model, "--text", "a", code=2).err
