import json

import pandas as pd
import pytest

from hf_cat.errors import CatError

A, B, C = "My card was charged twice", "The box never came", "I cannot log in"


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def turn(role, content):
    return {"role": role, "content": content}


CHATS = {
    "plain": lambda t, y: {
        "messages": [turn("system", "Sort"), turn("user", t), turn("assistant", y)]
    },
    "parts": lambda t, y: {
        "messages": [turn("user", [{"type": "text", "text": t}]), turn("assistant", [{"text": y}])]
    },
    "sharegpt": lambda t, y: {
        "conversations": [{"from": "human", "value": t}, {"from": "gpt", "value": y}]
    },
    "gemini": lambda t, y: {
        "contents": [{"role": r, "parts": [{"text": x}]} for r, x in (("user", t), ("model", y))]
    },
    "trl": lambda t, y: {"prompt": [turn("user", t)], "completion": [turn("assistant", y)]},
    "own label": lambda t, y: {"messages": [turn("user", t), turn("assistant", "Oh")], "intent": y},
}


@pytest.mark.parametrize("shape", CHATS)
def test_chat_shapes(read, shape):
    data = read(jsonl(CHATS[shape](A, "a"), CHATS[shape](B, "b")), "a.jsonl")
    assert (data.inputs, data.labels) == ([A, B], ["a", "b"])


def test_only_the_last_exchange_of_a_chat_counts(table):
    shots = [turn("user", C), turn("assistant", "c")]
    answered = [*shots, turn("user", A), turn("assistant", "a")]
    content = jsonl({"messages": answered}, {"messages": [*shots, turn("user", B)]})
    rows, notes = table(content, "a.jsonl")
    assert rows == [(A, "a"), (B, None)]
    assert "only the last is read: 2 rows" in notes


def test_a_file_of_one_chat(table):
    assert table(jsonl(CHATS["plain"](A, "a")), "a.jsonl")[0] == [(A, "a")]


def flattened(text, responses, statuses):
    return {
        "id": text[:3],
        "status": "completed" if responses else "pending",
        "text": text,
        "team.responses": responses,
        "team.responses.status": statuses,
        "team.suggestion": "guess",
    }


@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.parquet"])
def test_flattened_argilla_takes_the_majority_of_submitted_responses(table, name):
    frame = pd.DataFrame(
        [
            flattened(A, ["a", "b", "b"], ["submitted"] * 3),
            flattened(B, ["b", "b", "a"], ["draft", "discarded", "submitted"]),
            flattened(C, None, None),
        ]
    )
    forms = {"a.json": frame.to_json(), "a.csv": frame.to_csv(), "a.parquet": frame.to_parquet()}
    rows, notes = table(forms[name], name)
    assert rows == [(A, "b"), (B, "a"), (C, None)]
    assert "disagree on 1 " in notes


def test_argilla_lists_as_numpy_prints_them(table):
    header = "text,status,team.responses\n"
    assert table(f"{header}{A},completed,['a' 'b' 'b']\n")[0] == [(A, "b")]
    with pytest.raises(CatError, match="Export the records as JSON"):
        table(f"{header}{A},completed,[1 2]\n")


def test_argilla_suggestions_and_status_are_never_labels(read):
    rows = [
        {"text": text, "status": status, "_server_id": text, "label.suggestion": status[0]}
        for text, status in zip((A, B, C, A), ("pending", "completed") * 2, strict=True)
    ]
    with pytest.raises(CatError, match=r"no usable rows|no label column"):
        read(jsonl(*rows), "a.jsonl")


def test_argilla_has_a_column_for_each_question(table):
    responses = {"team": [{"value": "a"}], "tags": [{"value": ["x", "y"]}]}
    by_annotator = [{"values": {"team": {"value": "b"}}, "status": "submitted"}]
    content = jsonl(*({"fields": {"body": A}, "responses": r} for r in (responses, by_annotator)))
    rows, _ = table(content, "a.jsonl", ("body", "team", "tags"))
    assert rows == [(A, "a", ["x", "y"]), (A, "b", None)]


def test_an_assistants_replies_are_no_labels(read):
    def chat(number):
        turns = {
            "user": f"Where is it? {number}",
            "assistant": f"Your parcel {number} is on its way now.",
        }
        return json.dumps({"messages": [{"role": x, "content": y} for x, y in turns.items()]})

    with pytest.raises(CatError, match="they are no labels"):
        read("\n".join(map(chat, range(5))), "a.jsonl")
