"""`hf-cat serve`, on a loopback port of its own."""

import asyncio
import io
import json
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date, timedelta
from http.client import HTTPConnection
from itertools import pairwise, product
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

import numpy as np
import pytest
from huggingface_hub import InferenceClient
from prometheus_client.parser import text_string_to_metric_families

import hf_cat
from hf_cat import listening
from hf_cat.hub.loading import load_predictor
from hf_cat.serving import gate
from hf_cat.serving.app import make_app
from hf_cat.serving.batcher import MAX_WAITING_TEXTS, Batcher, Overloaded
from hf_cat.training.summary import _fingerprint
from recipes.commands import started
from recipes.labelling.browser import chromium
from recipes.tiny import toy_rows

TEXTS = toy_rows(96, seed=2).inputs
MIXED = [f"{one} {other}" for one, other in pairwise(TEXTS[:40])] + ["the the the", "?"]


@pytest.fixture(scope="module")
def served(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    hf_cat.export(trained(), folder)
    return folder


@pytest.fixture(scope="module")
def url(served):
    with started("serve", served, "--port", 0, "--token", "secret") as (_, address):
        yield address


@contextmanager
def running(predictor, **options):
    server = listening.server_for(make_app(predictor, "toy", **options))
    with listening.bind("127.0.0.1", 0) as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(server.run, [listener])
        try:
            yield listening.url_of(listener)
        finally:
            server.should_exit = True


def connect(url):
    return closing(HTTPConnection(urlsplit(url).netloc, timeout=60))


def ask(url, body=None, path="/", token="secret", **headers):
    headers |= {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with connect(url) as connection:
        connection.request("GET" if body is None else "POST", path, json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def test_the_hubs_client_gets_each_text_its_own_answer(url, trained):
    client = InferenceClient(url, token="secret")
    assert url.startswith("http://127.0.0.1:")
    assert [len(client.text_classification("soup", top_k=k)) for k in (None, 2)] == [3, 2]
    with ThreadPoolExecutor(32) as pool:
        answers = [found[0] for found in pool.map(client.text_classification, TEXTS)]
    wanted = list(hf_cat.predict(trained(), TEXTS))
    assert [x.label for x in answers] == [row["prediction"] for row in wanted]
    np.testing.assert_allclose([x.score for x in answers], [x["score"] for x in wanted], atol=1e-4)


@pytest.mark.parametrize("task", ["classification", "multi_label"])
@pytest.mark.parametrize(
    "given", [{}, {"min_confidence": 0}, {"min_confidence": 0.9}, {"min_familiarity": 0.4}]
)
def test_it_abstains_exactly_where_predict_does(task, given, trained):
    texts, predictor = ["", " \n\u200b", *TEXTS, *MIXED], load_predictor(trained(task))
    scores = np.sort([row["score"] for row in hf_cat.predict(predictor, texts[2:])])
    saved = scores[np.diff(scores).argmax() :][:2].mean()  # so that rounding moves no text across
    predictor = replace(predictor, spec=replace(predictor.spec, min_confidence=saved))
    wanted = [row["prediction"] is None for row in hf_cat.predict(predictor, texts, **given)]
    assert wanted[:2] == [True, True] and not all(wanted)
    with running(predictor) as url:
        _, replies = ask(url, {"inputs": texts, "parameters": given})
        assert [reply == [] for reply in replies] == wanted
        assert ask(url, {"inputs": [[x] for x in texts]} | given, "/predict") == (200, replies)


def test_predict_takes_the_shapes_of_text_embeddings_inference(url):
    _, [one, other] = ask(url, {"inputs": TEXTS[:2]})
    assert ask(url, {"inputs": [TEXTS[:1], TEXTS[1:2]]}, "/predict") == (200, [one, other])
    for inputs in (TEXTS[0], TEXTS[:1]):
        _, found = ask(url, {"inputs": inputs, "truncate": False, "raw_scores": True}, "/predict")
        scores = np.exp([x["score"] for x in found])
        np.testing.assert_allclose(scores / scores.sum(), [x["score"] for x in one], atol=1e-4)
    assert ask(url, {"inputs": "soup " * 5000}, "/predict")[0] == 200
    assert ask(url, {"inputs": "soup " * 5000, "truncate": False}, "/predict")[0] == 413


@pytest.mark.parametrize(
    ("body", "options", "status", "message"),
    [
        ({"inputs": "a"}, {"token": "wrong"}, 401, "bearer token"),
        ({"text": "a"}, {}, 422, "inputs"),
        ({"inputs": "a", "parameters": {"top_k": 0}}, {}, 422, "top_k"),
        ({"inputs": {"text": "a", "text_pair": "b"}}, {}, 422, "takes single texts"),
        ({"inputs": "a", "parameters": {"min_confidnce": 0.9}}, {}, 422, "min_confidnce"),
        ({"inputs": "a", "top_k": 1}, {}, 422, "top_k"),
        ({"inputs": "a", "\ud83d": 1}, {}, 422, "such as"),
        ({"inputs": ["a", "b"]}, {"path": "/predict"}, 422, "takes single texts"),
        ({"inputs": "a"}, {"Host": "rebound.example"}, 403, "Host"),
        (None, {"path": "/info", "token": "wrong"}, 401, "bearer token"),
        (None, {"path": "/metrics", "token": "wrong"}, 401, "bearer token"),
        ({"inputs": ["a"] * 257}, {}, 413, "256 texts"),
        ({"inputs": "a"}, {"Content-Length": 2**20 + 1}, 413, "bytes"),
    ],
)
def test_refusals(url, body, options, status, message):
    found, reply = ask(url, body, **options)
    assert found == status and message in reply["error"]


def test_a_pair_model_takes_lists_of_two_texts_and_shows_a_pair_as_its_example(trained):
    request = json.loads((Path(__file__).parent / "inputs/serve_pairs_request.json").read_bytes())
    named = [{"text": one, "text_pair": other} for one, other in request["inputs"]]
    with running(load_predictor(trained(pairs=True))) as url:
        status, answers = ask(url, request)
        assert (status, len(answers)) == (200, 2)
        assert ask(url, {"inputs": named}) == ask(url, request, "/predict") == (200, answers)
        assert len(ask(url, {"inputs": request["inputs"][0]}, "/predict")[1]) == len(answers[0])
        for path, inputs in product(("/", "/predict"), ("a", [["a", "b", "c"]])):
            status, refusal = ask(url, {"inputs": inputs}, path)
            example = refusal["error"].partition("such as ")[2].removesuffix(".")
            assert (status, ask(url, json.loads(example), path)[0]) == (422, 200)


@pytest.mark.parametrize(("size", "status"), [(10, 200), (2**20, 413)])
def test_the_bytes_of_a_chunked_body_are_counted(url, size, status):
    chunks = iter([b'{"inputs": ', b" " * size, b'"soup"}'])
    with connect(url) as connection:
        connection.request("POST", "/", chunks, {"Authorization": "Bearer secret"})
        assert connection.getresponse().status == status


def test_a_stalled_upload_times_out(trained, monkeypatch):
    monkeypatch.setattr(gate, "MAX_UPLOAD_SECONDS", 0.1)
    with running(load_predictor(trained())) as url, connect(url) as connection:
        connection.request("POST", "/", b"{", {"Content-Length": 99})
        assert connection.getresponse().status == 408


def test_info_names_the_model_and_its_data(url, served, trained):
    _, info = ask(url, path="/info")
    assert (info["model_id"], info["classes"]) == (served.name, ["food", "sport", "weather"])
    assert abs(date.fromisoformat(info["training_date"]) - date.today()) <= timedelta(days=1)
    data = trained().result.data
    rows = data.labelled
    turned = replace(rows, inputs=rows.inputs[::-1], labels=rows.labels[::-1])
    relabelled = replace(rows, labels=rows.labels[1:] + rows.labels[:1])
    assert _fingerprint(replace(data, labelled=turned)) == info["data_fingerprint"]
    assert _fingerprint(replace(data, labelled=relabelled)) != info["data_fingerprint"]


def test_the_metrics_and_the_log_count_what_was_answered_and_hold_no_text(trained):
    texts, log = [*TEXTS, *MIXED, ""], io.StringIO()
    rows = list(hf_cat.predict(trained(), texts, min_confidence=0.9, min_familiarity=0))
    with running(load_predictor(trained()), log=log) as url:
        ask(url, {"inputs": texts, "parameters": {"min_confidence": 0.9}})
        ask(url, {"inputs": texts, TEXTS[0]: 1})
        ask(url, path="/" + quote(TEXTS[0]))
        printed = urlopen(url + "/metrics").read().decode()
    families = text_string_to_metric_families(printed)
    found = {(x.name, *x.labels.values()): x.value for one in families for x in one.samples}
    counts = Counter(row["prediction"] for row in rows)
    unfamiliar = sum(row["familiarity"] < 0.05 for row in rows[:-1])
    wanted = {("hf_cat_answers_total", name): n for name, n in counts.items() if name} | {
        ("hf_cat_texts_total",): len(texts),
        ("hf_cat_abstentions_total",): counts[None],
        ("hf_cat_unfamiliar_texts_total",): unfamiliar,
        ("hf_cat_queue_texts",): 0,
        ("hf_cat_requests_total", "/", "200"): 1,
        ("hf_cat_requests_total", "/", "422"): 1,
        ("hf_cat_requests_total", "other", "404"): 1,
        ("hf_cat_request_seconds_count", "/"): 2,
    }
    assert unfamiliar and wanted.items() <= found.items()
    first, *_ = map(json.loads, log.getvalue().splitlines())
    assert (first["status"], first["texts"]) == (200, len(texts))
    assert not [x for x in (TEXTS[0], quote(TEXTS[0])) if x in printed + log.getvalue()]


def test_an_address_that_others_reach_needs_a_token_or_a_flag(cli, monkeypatch):
    monkeypatch.setattr(listening, "is_loopback", lambda _: False)
    assert "HF_CAT_TOKEN" in cli("serve", "absent/", "--port", 0, code=2).err
    for guard in (["--no-token"], ["--token", "secret"]):
        assert "absent" in cli("serve", "./absent/", "--port", 0, *guard, code=2).err


def test_the_log_is_no_file_of_the_model(cli, served):
    assert (
        "an input" in cli("serve", served, "--port", 0, "--log", served / "config.json", code=2).err
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_documentation_works_without_the_network(url):
    with chromium() as browser:
        page, asked = browser.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url + "/docs")
        page.get_by_label("Token").fill("secret")
        page.get_by_role("button", name="Send").first.click()
        page.get_by_text('"label":').wait_for()
    assert all(address.startswith(url) for address in asked)


def test_under_load_no_answer_is_lost_or_mixed_up(url, served):
    wanted = [row["score"] for row in hf_cat.predict(served, TEXTS)]

    def client(seed):
        rng = np.random.default_rng(seed)
        for _ in range(15):
            rows = rng.choice(len(TEXTS), rng.choice([1, 1, 1, 7, 50]))
            status, replies = ask(url, {"inputs": [TEXTS[i] for i in rows]})
            assert status == 200
            np.testing.assert_allclose(
                [x[0]["score"] for x in replies], np.take(wanted, rows), 1e-5
            )

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(client, range(32)))


def test_the_work_of_a_client_that_has_gone_is_dropped(trained):
    predictor, seen, is_free = load_predictor(trained()), [], threading.Event()

    def backend(rows):
        seen.extend(rows)
        is_free.wait()
        return predictor.backend(rows)

    def wait_for(waiting):
        while ask(url, path="/health")[1]["waiting"] != waiting:
            time.sleep(0.01)

    with running(replace(predictor, backend=backend)) as url, ThreadPoolExecutor(1) as pool:
        staying = pool.submit(ask, url, {"inputs": "soup"})
        wait_for(1)
        with connect(url) as leaving:
            leaving.request("POST", "/", json.dumps({"inputs": TEXTS}))
            wait_for(1 + len(TEXTS))
        wait_for(1)
        is_free.set()
        assert staying.result()[0] == ask(url, {"inputs": "rain"})[0] == 200
    assert len(seen) == 2


def test_health_and_the_schema_need_no_token(url):
    assert ask(url, path="/health", token="") == (200, {"status": "ok", "waiting": 0})
    assert "post" in ask(url, path="/openapi.json", token="")[1]["paths"]["/"]
    assert ask(url, {"inputs": []}) == (200, [])


def test_sigterm_lets_a_request_finish_and_does_not_wait_for_a_stalled_one(served):
    body = json.dumps({"inputs": TEXTS}).encode()
    with (
        started("serve", served, "--port", 0) as (process, url),
        connect(url) as connection,
        connect(url) as stalled,
    ):
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        connection.request("POST", "/", body[:9], headers)
        stalled.request("POST", "/", body[:9], headers)
        ask(url, path="/health")  # by when the server has begun to read it
        process.terminate()
        with pytest.raises(ConnectionError):
            while True:
                ask(url, path="/health")
        connection.send(body[9:])
        assert len(json.load(connection.getresponse())) == len(TEXTS)
        assert process.wait(gate.MAX_UPLOAD_SECONDS - 5) == 0


def test_waiting_requests_share_a_pass_and_a_full_queue_refuses_at_once():
    passes, is_free = [], threading.Event()

    def run(inputs):
        is_free.wait()
        passes.append(len(inputs))
        return [1 / int(x) for x in inputs]

    async def main():
        batcher = Batcher(run)
        worker = asyncio.create_task(batcher.work())
        numbers = range(1, MAX_WAITING_TEXTS + 1)
        waiting = asyncio.gather(*(batcher.submit([str(n)]) for n in numbers))
        with pytest.raises(Overloaded):
            batcher.submit(["1"])
        is_free.set()
        assert [round(1 / x) for [x] in await waiting] == list(numbers)
        with pytest.raises(ZeroDivisionError):
            await batcher.submit(["0"])
        large, small = batcher.submit(["4".ljust(4000)] * 10), batcher.submit(["2"])
        assert await small == [0.5] and len(passes) < 12
        assert await large == [0.25] * 10
        worker.cancel()

    asyncio.run(main())
    assert passes == [256] * 8 + [1, 5, 4, 2]


def test_a_full_disk_ends_the_log_and_not_the_server(trained, caplog):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError(28, "No space left on device")

    with running(load_predictor(trained()), log=Full()) as url:
        assert [ask(url, {"inputs": "soup"})[0] for _ in range(3)] == [200] * 3
    assert caplog.text.count("The request log stops here") == 1
