import pytest

import hf_cat
from recipes.annotating.chat_server import completion, serving
from recipes.tiny import TOPICS, toy_rows


@pytest.fixture(autouse=True)
def fresh_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_CAT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("hf_cat.annotation.chat.FIRST_WAIT_SECONDS", 0.001)


@pytest.fixture
def truth():
    return lambda text: next(
        name for name, words in TOPICS.items() if set(words) & set(text.lower().split())
    )


@pytest.fixture
def server(truth):
    """It answers rightly, until a test replaces its `respond`."""
    with serving(lambda asked: completion({"label": truth(asked.text)})) as server:
        yield server


@pytest.fixture
def texts():
    return list(dict.fromkeys(toy_rows(240).inputs))


@pytest.fixture
def inbox(texts, save):
    lines = [f"{i},{text},customer{i}@example.com" for i, text in enumerate(texts)]
    return save("\n".join(["id,text,sender", *lines]), "inbox.csv")


@pytest.fixture
def annotate(server, encoder):
    def annotate(data, *arguments, **options):
        usual = {"llm": "tiny-chat", "base_url": server.url, "labels": list(TOPICS)}
        data = {"text": data} if isinstance(data, list) and isinstance(data[0], str) else data
        return hf_cat.annotate(data, *arguments, encoder=encoder, **usual | options)

    return annotate


@pytest.fixture
def asking(server):
    return "--llm", "tiny-chat", "--base-url", server.url
