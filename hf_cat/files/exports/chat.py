"""Chat fine-tuning data: the user's message is the text, and the assistant's answer its label."""

from hf_cat.files import names
from hf_cat.files.exports.common import records_in, texts_in
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table

# OpenAI and its followers, ShareGPT, Gemini, and TRL, which puts the answer in a second list.
_COLUMNS = ("messages", "conversations", "conversation", "contents", "prompt", "completion")
_USER = {"user", "human"}
_ASSISTANT = {"assistant", "gpt", "model", "chatbot"}
_MAX_LABEL_WORDS = 6


def read(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    if "text" in table.columns or not any(map(is_chat, sample)):
        return None
    has_labels = any(map(names.is_class_column, table.columns))
    has_replies = not has_labels and _are_replies([_last_exchange(row)["label"] for row in sample])
    columns = ["text"] if has_labels or has_replies else ["text", "label"]

    def cells(row: Record) -> Record:
        exchange = _last_exchange(row)
        return {column: exchange[column] for column in columns}

    note = "Read as chat messages: the text is the user's message."
    if has_replies:
        note += " The assistant's answers are sentences that seldom recur, so they are no labels."
    elif not has_labels:
        note += " The label is the assistant's answer."
    if longer := sum(_questions(row) > 1 for _, row in table.rows()):
        note += f" Where the user has several messages, only the last is read: {longer:,} rows."
    table.notes.append(note)
    return table.with_cells(columns, cells)


def is_chat(row: Record) -> bool:
    return _questions(row) > 0


def _are_replies(answers: list[Cell]) -> bool:
    """As labels, these would make a class of each row, and be quoted in the model's card."""
    texts = [answer for answer in answers if isinstance(answer, str)]
    sentences = {text for text in texts if len(text.split()) > _MAX_LABEL_WORDS}
    return sum(not text.startswith(("[", "{")) for text in sentences) > 0.9 * len(texts)


def _turns(row: Record) -> list[tuple[str, Record]]:
    turns = [turn for column in _COLUMNS for turn in records_in(row.get(column))]
    return [(str(turn.get("role", turn.get("from"))).lower(), turn) for turn in turns]


def _questions(row: Record) -> int:
    return sum(role in _USER for role, _ in _turns(row))


def _last_exchange(row: Record) -> Record:
    exchange: Record = {"text": None, "label": None}
    for role, turn in _turns(row):
        content = turn.get("content", turn.get("value", turn.get("parts")))
        if isinstance(content, list):  # of parts, some of which are texts
            content = "\n".join(texts_in(content))
        if role in _USER:
            exchange = {"text": content, "label": None}
        elif role in _ASSISTANT:
            exchange["label"] = content
    return exchange
