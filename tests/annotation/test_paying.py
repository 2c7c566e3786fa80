"""No answer is lost or bought twice, and nothing leaves the machine unasked."""

import json
import signal
import subprocess
import sys
from functools import partial
from threading import Event

import pytest

from hf_cat import CatError
from hf_cat.annotation.endpoint import Endpoint
from recipes.annotating.chat_server import Response, completion

KEY = "sk-made-up-0123456789abcdef"


def asked(server):
    return [request.text for request in server.requests]


@pytest.mark.parametrize("count", [1, 7, 45])
def test_the_count_is_a_cap_on_texts_failures_included(count, server, annotate, inbox):
    usual = server.respond
    server.respond = lambda x: usual(x) if len(server.requests) % 4 else completion("no idea")
    found = annotate(inbox, count)
    assert len(set(asked(server))) == len(server.requests) == count
    assert found.tally.answered + found.tally.failed == count
    assert found.tally.tokens == 55 * count


def test_the_same_command_buys_nothing_and_a_larger_count_only_the_rest(server, annotate, inbox):
    once, again = annotate(inbox, 30), annotate(inbox, 30)
    assert (again.labels, again.tally.requests) == (once.labels, 0)
    more = annotate(inbox, 45)
    assert once.labels.items() < more.labels.items()
    assert len(server.requests) == len(more.labels) == 45


def test_earlier_answers_among_the_data_are_not_asked_about_again(
    server, annotate, inbox, tmp_path
):
    annotate(inbox, 20, tmp_path / "first.csv")
    found = annotate([inbox, tmp_path / "first.csv"], 20)
    assert len(found.labels) == 20
    assert len(set(asked(server))) == len(server.requests) == 40


def test_another_prompt_gets_its_own_answers(server, annotate):
    for instructions in ("", "Rain at a match is sport."):
        annotate(["soup today", "rain today"], instructions=instructions)
    assert len(server.requests) == 4


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes(how, server, asking, cli, inbox, texts, tmp_path):
    usual, reached, stopped = server.respond, Event(), Event()

    def stalling(request):
        if len(server.requests) == 20:
            reached.set()
            stopped.wait(30)
        return usual(request)

    server.respond, output = stalling, tmp_path / "answers.csv"
    command = ["annotate", inbox, "--labels", "food,sport,weather", *asking, "--output", output]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    words = [sys.executable, "-m", "hf_cat", *command, "--concurrency", "1"]
    with subprocess.Popen(words, preexec_fn=heed) as run:
        assert reached.wait(60)
        run.send_signal(how)
        stopped.set()
    assert not output.exists()
    cli(*command)
    assert len(output.read_text().splitlines()) == 1 + len(texts)
    # Only a kill can lose an answer: the one that was on its way.
    assert len(server.requests) - len(texts) <= (how == signal.SIGKILL)


def test_half_a_line_in_the_cache_loses_no_other_answer(server, annotate, tmp_path):
    annotate(["soup today", "rain today"])
    [kept] = tmp_path.glob("cache/answers/*.jsonl")
    kept.write_text(kept.read_text()[:-3])
    for _ in range(2):
        assert len(annotate(["soup today", "rain today"]).labels) == 2
    assert len(server.requests) == 3


def test_a_second_run_at_the_same_time_is_refused(server, annotate):
    usual, errors = server.respond, []

    def starting_another(request):
        server.respond = usual
        try:
            annotate(["soup today"])
        except CatError as error:
            errors.append(str(error))
        return usual(request)

    server.respond = starting_another
    annotate(["soup today"])
    assert len(server.requests) == 1
    assert "Another run is asking" in errors[0]


def test_a_dry_run_shows_the_prompt_and_sends_nothing(server, asking, cli, inbox, save, tmp_path):
    classes = save("food: Meals\nsport:\n  examples: [A late goal]\n", "classes.yaml")
    flags = "--labels", classes, "--instructions", "Be strict.", "--count", 10, "--dry-run"
    shown = cli("annotate", inbox, *asking, *flags, "--output", tmp_path / "answers.csv").out
    assert all(part in shown for part in ("Meals", "A late goal", "Be strict.", "Up to 10 "))
    assert not server.requests
    assert not (tmp_path / "answers.csv").exists()


def test_only_the_text_is_sent_and_as_the_last_message(server, annotate, inbox, texts):
    annotate(inbox)
    assert sorted(asked(server)) == sorted(texts)
    assert len({json.dumps(x.body["messages"][:-1]) for x in server.requests}) == 1
    assert "example.com" not in json.dumps(server.requests)


def test_no_provider_s_key_or_header_goes_to_another_host(server, annotate, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "HF_TOKEN"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}")
    annotate(["soup today"])
    assert KEY not in json.dumps(server.requests)
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "of-openai"),
        ("https://router.huggingface.co/v1", "of-hub"),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.example.com/v1", ""),
        ("https://example.com/api.openai.com", ""),
    ],
)
def test_which_key_a_host_would_get(url, key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "of-openai")
    monkeypatch.setenv("HF_TOKEN", "of-hub")
    assert Endpoint("model", url).key() == key


def test_a_named_key_is_sent_and_reaches_no_file_or_message(
    server, asking, cli, inbox, tmp_path, monkeypatch
):
    monkeypatch.setenv("MY_KEY", KEY)
    usual, refusal = server.respond, Response({"error": {"message": f"Bad key: {KEY}."}}, 401)
    server.respond = lambda request: usual(request) if len(server.requests) < 3 else refusal
    flags = "--labels", "food,sport,weather", "--output", tmp_path / "answers.csv"
    ended = cli("annotate", inbox, *asking, *flags, "--api-key-env", "MY_KEY", code=2)
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "refused the key" in ended.err
    assert KEY not in ended.out + ended.err
    assert not [x for x in tmp_path.rglob("*") if x.is_file() and KEY.encode() in x.read_bytes()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"base_url": None}, "There is no default"),
        ({"base_url": f"http://me:{KEY}@localhost/v1"}, "no password"),
        ({"api_key_env": KEY}, "not the key"),
        ({"api_key_env": "NEVER_SET"}, "is not set"),
        ({"count": 0}, "positive"),
        ({"labels": None}, "Name the classes"),
    ],
)
def test_bad_options_are_refused_before_any_request(options, cause, server, annotate, inbox):
    with pytest.raises(CatError, match=cause) as refusal:
        annotate(inbox, **options)
    assert KEY not in str(refusal.value)
    assert not server.requests


def test_texts_that_repeat_in_another_spelling_are_bought_once(server, annotate, texts):
    runs = [annotate([*texts, *map(str.capitalize, texts)], 60).labels for _ in range(2)]
    assert runs[0] == runs[1]
    assert len(server.requests) == 60


def test_a_stopped_run_says_how_to_get_its_answers(server, annotate, inbox):
    usual, spent = server.respond, Response({"error": {"message": "Pay."}}, 402)
    server.respond = lambda request: usual(request) if len(server.requests) <= 25 else spent
    with pytest.raises(CatError, match=r"--count 25\. Requests: 26\."):
        annotate(inbox, concurrency=1)
    assert len(annotate(inbox, 25).labels) == 25


def test_texts_that_were_too_long_for_the_server_are_asked_about_again(server, annotate, inbox):
    usual = server.respond
    server.respond = lambda _: Response({"error": {"message": "Over the context size."}}, 400)
    with pytest.raises(CatError, match="too long"):
        annotate(inbox, 10)
    server.respond = usual
    assert len(annotate(inbox, 10).labels) == 10
