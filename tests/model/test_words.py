"""Words found from token ids alone, against words found in the text."""

import re
import string
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from hf_cat import BertWithDomainCNN
from hf_cat.model.cnn import PIECE_STEP
from hf_cat.model.encoders import needs_absent_hub
from hf_cat.model.vocabulary import Vocabulary
from hf_cat.model.words import BASES, PRIME, find
from recipes.tiny import WORDS, tiny_tokenizer

BERT, MBERT = "google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased"
ROBERTA, XLMR = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
T5 = "google-t5/t5-small"
THAI, JAPANESE, CHINESE = "วันนี้อากาศดีมาก", "今日はとても良い天気ですね", "今天的天气非常好"


@cache
def vocabulary(name):
    if "/" not in name:
        return Vocabulary(tiny_tokenizer(name), [], "random", is_full=True)
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=needs_absent_hub(name))
    except OSError as error:
        pytest.skip(f"The tokenizer of {name} cannot be downloaded: {error}")
    return Vocabulary(tokenizer, [], "random", is_full=True)


def split(name, text):
    return next(vocabulary(name).split([text])).keys


def key(word):
    """The definition, on a whole word. Case is folded in ASCII only."""
    data = word.encode().lower()
    high, low = (sum(b * base**i for i, b in enumerate(data)) % PRIME for base in BASES)
    return high * 2**31 + low


def by_regex(text):
    return [key(word) for word in re.findall(r"[^\W_]+|\S", text)]


def texts(alphabet):
    chunks = st.sampled_from([*WORDS, "ing", " ", " ", "  "]) | st.text(alphabet, max_size=4)
    return st.lists(chunks, max_size=12).map("".join)


ASCII = string.ascii_letters + string.digits + string.punctuation


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
@given(batch=st.lists(texts(ASCII), min_size=1, max_size=3))
def test_agrees_with_a_regex_in_any_batch(kind, batch):
    assert [x.keys for x in vocabulary(kind).split(batch)] == [by_regex(text) for text in batch]


@given(text=texts("aZ7,éñßжЯω😀🎉—\n"))
def test_pieces_that_hold_part_of_a_character_make_whole_words(text):
    assert split("bpe", text) == by_regex(text)


@given(known=st.sets(st.integers(0, 50)), wanted=st.lists(st.integers(0, 50), min_size=1))
def test_find_is_a_lookup(known, wanted):
    table = [-1, *sorted(known)]
    expected = [table.index(x) if x in known else 0 for x in wanted]
    assert find(torch.tensor(table), torch.tensor(wanted)).tolist() == expected


@pytest.mark.parametrize("name", [BERT, MBERT, ROBERTA, XLMR, T5])
def test_real_tokenizers_on_english(name):
    text = "Unbelievably, the antidisestablishmentarian paid 1250 dollars for it!"
    assert split(name, text) == by_regex(text)


@pytest.mark.parametrize("name", [BERT, MBERT, ROBERTA, XLMR, T5])
def test_real_tokenizers_on_accents(name):
    read_as = "le cafe est tres apprecie" if name == BERT else "le café est très apprécié"
    assert split(name, "le café est très apprécié") == by_regex(read_as)


@pytest.mark.parametrize("name", [BERT, MBERT, ROBERTA, XLMR])
def test_real_tokenizers_on_cyrillic(name):
    text = "сегодня очень хорошая погода, правда"
    assert split(name, text) == by_regex(text)


@pytest.mark.parametrize("text", [THAI, JAPANESE, CHINESE])
@pytest.mark.parametrize("name", [MBERT, ROBERTA, XLMR])
def test_a_script_without_spaces_is_not_one_long_word(name, text):
    assert 3 <= len(split(name, text)) <= len(text)


@pytest.mark.parametrize("name", [ROBERTA, XLMR])
def test_emoji_are_words_of_their_own(name):
    assert split(name, "great😀😡 day") == [key(word) for word in ("great", "😀", "😡", "day")]


@pytest.mark.parametrize("name", [BERT, T5])
@pytest.mark.parametrize("unknown", [THAI, "😀"])
def test_what_the_tokenizer_does_not_know_is_still_a_word(name, unknown):
    first, _, last = split(name, f"good {unknown} day")
    assert [first, last] == by_regex("good day")


def word_vector(model, word):
    """What the filters are given for the first word of a text."""
    seen = []
    hook = model.cnn.filters[0].register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    model(**model.tokenizer(word, return_tensors="pt"))
    hook.remove()
    return seen[0][0, :, 0].detach()


@pytest.mark.parametrize("family", ["bert", "roberta", "t5"])
def test_given_vectors_reach_the_cnn_however_a_word_is_split(encoders, family):
    given = {"pizza": [1, 2, 3], "zebra": [4, 5, 6], "Zebra": [7, 8, 9], "new york": [9, 9, 9]}
    model = BertWithDomainCNN.from_encoder(encoders(family), ["pizza soup"], word_vectors=given)
    assert word_vector(model, "pizza").tolist() == [1, 2, 3]
    assert word_vector(model, "ZEBRA crossing").tolist() == [4, 5, 6]
    assert word_vector(model, "soup").all()  # a training word with no vector gets a random one
    assert not word_vector(model, "new york").any()


def test_random_vectors_follow_the_seed(encoder):
    def vector(word, seed):
        model = BertWithDomainCNN.from_encoder(encoder, ["soup"], word_vectors="random", seed=seed)
        return word_vector(model, word)

    assert torch.equal(vector("soup", 1), vector("soup", 1))
    assert not torch.equal(vector("soup", 1), vector("soup", 2))
    assert not vector("goal", 1).any()


def test_by_default_an_unseen_word_is_the_mean_of_its_pieces(encoder):
    model = BertWithDomainCNN.from_encoder(encoder, ["soup"], word_size=8)
    pieces = model.cnn.piece_vectors[model.tokenizer.convert_tokens_to_ids(["rain", "##ing"])]
    assert pieces.any()
    expected = pieces.float().mean(0) * PIECE_STEP
    np.testing.assert_allclose(word_vector(model, "raining today"), expected, atol=1e-6)
