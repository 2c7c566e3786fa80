"""`hf-cat serve`, on a loopback port of its own."""

import asyncio
import json
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from huggingface_hub import InferenceClient

import hf_cat
from hf_cat import listening
from hf_cat.hub.checkpoint import save_checkpoint
from hf_cat.hub.loading import load_predictor
from hf_cat.serving.app import make_app
from hf_cat.serving.batcher import MAX_WAITING_TEXTS, Batcher, Overloaded
from recipes.commands import started
from recipes.tiny import toy_rows

TEXTS = toy_rows(96, seed=2).inputs


@pytest.fixture(scope="module")
def served(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    hf_cat.export(trained(), folder)
    return folder


@pytest.fixture(scope="module")
def url(served):
    with started("serve", served, "--port", 0, "--token", "secret") as (_, address):
        yield address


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


def test_the_endpoint_handler_replies_as_the_server_does(url, trained, tmp_path):
    trained().model.save_pretrained(tmp_path)
    (tmp_path / "own").mkdir()
    (tmp_path / "own/handler.py").write_text("mine")
    save_checkpoint(trained().model, tmp_path / "own")
    assert (tmp_path / "own/handler.py").read_text() == "mine"
    handler = runpy.run_path(tmp_path / "handler.py")["EndpointHandler"](str(tmp_path))
    for query in (
        {"inputs": TEXTS[0]},
        {"inputs": TEXTS[:2], "parameters": {"top_k": 1, "function_to_apply": "none"}},
    ):
        wanted = [
            [x | {"score": pytest.approx(x["score"], abs=1e-3)} for x in row]
            for row in handler(query)
        ]
        assert ask(url, query) == (200, wanted)


@pytest.mark.parametrize(
    ("body", "options", "status", "message"),
    [
        ({"inputs": "a"}, {"token": "wrong"}, 401, "bearer token"),
        ({"text": "a"}, {}, 422, "inputs"),
        ({"inputs": "a", "parameters": {"top_k": 0}}, {}, 422, "top_k"),
        ({"inputs": {"text": "a", "text_pair": "b"}}, {}, 400, "takes single texts"),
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
    server = listening.server_for(make_app(load_predictor(trained(pairs=True))))
    with listening.bind("127.0.0.1", 0) as listener, ThreadPoolExecutor(1) as pool:
        url = listening.url_of(listener)
        pool.submit(server.run, [listener])
        try:
            status, answers = ask(url, request)
            assert (status, len(answers)) == (200, 2)
            assert ask(url, {"inputs": named}) == (200, answers)
            status, refusal = ask(url, {"inputs": [["a", "b", "c"]]})
            example = refusal["error"].partition("such as ")[2].removesuffix(".")
            assert (status, ask(url, json.loads(example))[0]) == (422, 200)
        finally:
            server.should_exit = True


def test_health_and_the_schema_need_no_token(url):
    assert ask(url, path="/health", token="") == (200, {"status": "ok", "waiting": 0})
    assert "post" in ask(url, path="/openapi.json", token="")[1]["paths"]["/"]
    assert ask(url, {"inputs": []}) == (200, [])


def test_sigterm_lets_a_request_under_way_finish(served):
    body = json.dumps({"inputs": TEXTS}).encode()
    with started("serve", served, "--port", 0) as (process, url), connect(url) as connection:
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        connection.request("POST", "/", body[:9], headers)
        ask(url, path="/health")  # by when the server has begun to read it
        process.terminate()
        with pytest.raises(ConnectionError):
            while True:
                ask(url, path="/health")
        connection.send(body[9:])
        assert len(json.load(connection.getresponse())) == len(TEXTS)
        assert process.wait() == 0


def test_waiting_requests_share_a_pass_and_a_full_queue_refuses_at_once():
    passes, is_free = [], threading.Event()

    def run(inputs):
        is_free.wait()
        passes.append(len(inputs))
        return np.array([1 / x for x in inputs])

    async def main():
        batcher = Batcher(run)
        worker = asyncio.create_task(batcher.work())
        waiting = asyncio.gather(*(batcher([n]) for n in range(1, MAX_WAITING_TEXTS + 1)))
        await asyncio.sleep(0)
        with pytest.raises(Overloaded):
            await batcher([1])
        is_free.set()
        assert [round(1 / x) for [x] in await waiting] == list(range(1, MAX_WAITING_TEXTS + 1))
        with pytest.raises(ZeroDivisionError):
            await batcher([0])
        assert await batcher([2]) == [0.5]
        worker.cancel()

    asyncio.run(main())
    assert passes == [256] * 8 + [1, 1]
