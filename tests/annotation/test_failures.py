"""A failure never becomes a label, and one that every text would meet stops the run."""

import socket
import time
from email.utils import formatdate

import pytest

from hf_cat import CatError
from recipes.annotating.chat_server import Response, completion

TEXTS = ["soup today", "tennis today", "rain today"]


def error(status, message, headers=(), **more):
    return Response({"error": {"message": message, **more}}, status, headers)


def only_for(server, text, response):
    usual = server.respond
    server.respond = lambda asked: response if asked.text == text else usual(asked)


def first(server, *responses):
    usual, waiting = server.respond, list(responses)
    server.respond = lambda asked: waiting.pop(0) if waiting else usual(asked)


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (completion(None, refusal="I cannot help."), "refused"),
        (completion({"label": "sport"}, "content_filter"), "filtered"),
        (error(400, "Blocked.", code="content_filter"), "filtered"),
        (completion({"label": "sport"}, "length"), "cut off"),
        (completion(""), "invalid"),
        (completion({"label": "music"}), "invalid"),
        (completion({"label": ["sport", "food"]}), "invalid"),
        (completion({"label": None}), "invalid"),
        (completion("This is not about sport."), "invalid"),
        (completion("<think>sport"), "invalid"),
        (error(400, "Too many tokens.", code="context_length_exceeded"), "too long"),
        (error(500, "Oops."), "server error"),
        (Response({"choices": []}), "server error"),
        (Response("<html>"), "server error"),
    ],
)
def test_a_failure_leaves_its_row_unlabelled_and_is_counted(response, kind, server, annotate):
    only_for(server, "tennis today", response)
    found = annotate(TEXTS)
    assert found.labels == {"soup today": "food", "rain today": "weather"}
    assert (found.tally.answered, found.tally.failures) == (2, {kind: 1})


@pytest.mark.parametrize(
    "reply",
    [
        "Sport",
        '"sport"',
        '```json\n{"label": "sport"}\n```',
        '<think>Not {"label": "food"}.</think>\n{"label": " SPORT "}',
    ],
)
def test_a_server_that_ignores_the_schema_can_still_answer(reply, server, annotate):
    only_for(server, "tennis today", completion(reply))
    assert annotate(TEXTS).labels["tennis today"] == "sport"


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (error(401, "No key."), "wants a key"),
        (error(404, "The model `tiny-chat` does not exist."), "has no model 'tiny-chat'"),
        (Response({"detail": "Model tiny-chat not found"}, 400), "has no model"),
        (error(429, "Check your plan.", code="insufficient_quota"), "quota or credit"),
        (error(402, "Pay."), "quota or credit"),
        (error(429, "Later.", (("Retry-After", "86400"),)), "asks to wait 1,440 min"),
        (Response({}, 307, (("Location", "/elsewhere"),)), "redirects"),
    ],
)
def test_one_request_shows_what_stops_a_run(response, cause, server, annotate, tmp_path):
    server.respond = lambda _: response
    with pytest.raises(CatError, match=cause):
        annotate(TEXTS, output=tmp_path / "answers.csv")
    assert len(server.requests) == 1
    assert not (tmp_path / "answers.csv").exists()


def test_a_run_of_failures_stops_with_the_cause(server, annotate, texts):
    server.respond = lambda _: completion("Hello there")
    with pytest.raises(CatError, match=r"10 texts in a row failed.*invalid.*Hello there"):
        annotate(texts, concurrency=1)
    assert len(server.requests) == 10


def test_a_server_that_is_not_there_is_named(annotate):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(CatError, match="cannot be reached"):
            annotate(TEXTS, base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")


@pytest.mark.parametrize("as_date", [False, True])
def test_a_rate_limit_is_waited_out(as_date, server, annotate):
    until, times = int(time.time()) + 2, []
    usual = server.respond

    def limited(asked):
        times.append(time.time())
        wait = formatdate(until, usegmt=True) if as_date else f"{until - time.time() + 0.01:.2f}"
        return usual(asked) if times[1:] else error(429, "Slow down.", (("Retry-After", wait),))

    server.respond = limited
    found = annotate(TEXTS)
    assert (found.tally.answered, found.tally.requests) == (3, 4)
    assert times[1] >= until - 0.01


def test_a_passing_server_error_is_retried(server, annotate):
    first(server, error(503, "Busy."), error(500, "Oops."))
    assert annotate(TEXTS).tally.answered == 3


def test_a_parameter_that_the_server_rejects_is_not_sent_again(server, annotate):
    first(
        server,
        error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        error(400, "'temperature' does not support 0 with this model."),
    )
    assert annotate(TEXTS).tally.answered == 3
    kept = {"model", "messages", "response_format", "max_completion_tokens"}
    assert [set(asked.body) for asked in server.requests[2:]] == [kept] * 3


def test_a_prompt_that_the_server_cut_in_silence_gives_no_label(server, annotate):
    cut = completion({"label": "food"})
    cut.body["usage"]["prompt_tokens"] = 2048
    server.respond = lambda _: cut
    with pytest.raises(CatError, match=r"No text was answered.*too long.*only 2,048 tokens"):
        annotate(TEXTS, instructions="Think of the rules. " * 2000)
