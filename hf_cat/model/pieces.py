"""Describe each of a tokenizer's pieces once, so that words can be found from token ids alone."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from transformers import PreTrainedTokenizerBase
from transformers.convert_slow_tokenizer import bytes_to_unicode

# Scripts without spaces, in which each piece stands for a word: Thai to Myanmar, Khmer, kana, Han.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")
CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
UNKNOWN_WORD = b"\xff"  # never a part of UTF-8 text


class Piece(NamedTuple):
    content: bytes  # empty for spaces and special tokens, which are in no word
    opens: bool  # a word starts here
    closes: bool  # a word ends here, or as soon as this piece's last character is complete
    mid_character: bool = False  # starts with the rest of the previous piece's character
    only_mid_character: bool = False  # and holds nothing else


def describe_pieces(tokenizer: PreTrainedTokenizerBase, ids: Sequence[int]) -> list[Piece]:
    """One `Piece` for each of these token ids."""
    spell, unknown = _spelling(tokenizer), tokenizer.unk_token_id
    special = {i for i, token in tokenizer.added_tokens_decoder.items() if token.special}

    def describe(index: int, token: str | None) -> Piece:
        if index == unknown:
            return Piece(UNKNOWN_WORD, opens=True, closes=True)
        return _describe(b"" if token is None or index in special else spell(token))

    return list(map(describe, ids, tokenizer.convert_ids_to_tokens(list(ids))))


def _spelling(tokenizer: PreTrainedTokenizerBase) -> Callable[[str], bytes]:
    """How to get a token's raw bytes, with a space wherever it marks the edge of a word.

    `decode` will not do: it turns every part of a character into the same U+FFFD.
    """
    if not hasattr(tokenizer, "backend_tokenizer"):
        return _spell_sentencepiece
    backend = json.loads(tokenizer.backend_tokenizer.to_str())
    model = backend["model"]
    if '"ByteLevel"' in json.dumps([backend["pre_tokenizer"], backend["decoder"]]):
        byte_of = {character: bytes([byte]) for byte, character in bytes_to_unicode().items()}
        return lambda token: b"".join(byte_of.get(c) or c.encode() for c in token)
    if model["type"] == "WordLevel":
        return lambda token: f" {token}".encode()
    if prefix := model.get("continuing_subword_prefix"):
        return lambda token: (" " + token).removeprefix(" " + prefix).encode()
    if suffix := model.get("end_of_word_suffix"):
        return lambda token: token.replace(suffix, " ").encode()
    return _spell_sentencepiece


def _spell_sentencepiece(token: str) -> bytes:
    byte = BYTE_PIECE.fullmatch(token)
    return bytes.fromhex(byte[1]) if byte else token.replace("▁", " ").encode()


def _describe(raw: bytes) -> Piece:
    content = raw.strip().lower()
    if not content:
        return Piece(b"", opens=True, closes=True)
    whole = raw.lstrip(CONTINUATION_BYTES)
    if not whole:
        return Piece(content, False, False, mid_character=True, only_mid_character=True)
    # An unfinished character is completed arbitrarily: its first bytes tell its script.
    text = (whole + b"\xa0\xa0\xa0").decode(errors="ignore") or " "
    return Piece(content, _stands_alone(text[0]), _stands_alone(text[-1]), whole != raw)


def _stands_alone(character: str) -> bool:
    return unicodedata.category(character)[0] not in "LMN" or bool(UNSPACED.match(character))
