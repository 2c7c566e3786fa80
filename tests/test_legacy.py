"""The converters, on small files of the original layout, against a NumPy reference."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import torch
from scipy.special import expit
from transformers import AutoConfig, AutoModel, AutoTokenizer
from typer.testing import CliRunner

from hf_cat import BertWithDomainCNN, CatError
from hf_cat.legacy import convert_gensen, convert_infersent
from hf_cat.legacy.convert import GENSEN, INFERSENT
from hf_cat.model.recurrent import RecurrentEncoder, RecurrentEncoderConfig
from recipes.convert_encoder import app
from tests.legacy_files import (
    STATE_SIZE,
    WORD_SIZE,
    random_weights,
    save_state_dict,
    write_gensen,
    write_infersent,
    write_vectors,
)

AutoConfig.register(RecurrentEncoderConfig.model_type, RecurrentEncoderConfig, exist_ok=True)
AutoModel.register(RecurrentEncoderConfig, RecurrentEncoder, exist_ok=True)

WORDS = ["the", "cat", "sat", ".", "café", "a", "Cat"]
TEXTS = ["the Cat sat on a café .", "cat", "zebra the dog", "zebra", ""]


def read_one_way(weights, suffix, inputs):
    state, memory, states = np.zeros(STATE_SIZE), np.zeros(STATE_SIZE), []
    for vector in inputs:
        new = weights[f"weight_ih{suffix}"] @ vector + weights[f"bias_ih{suffix}"]
        old = weights[f"weight_hh{suffix}"] @ state + weights[f"bias_hh{suffix}"]
        new, old = new.reshape(-1, STATE_SIZE), old.reshape(-1, STATE_SIZE)
        if len(new) == 4:
            write, forget, candidate, show = new + old
            memory = expit(forget) * memory + expit(write) * np.tanh(candidate)
            state = expit(show) * np.tanh(memory)
        else:
            reset, keep = expit(new[:2] + old[:2])
            state = keep * state + (1 - keep) * np.tanh(new[2] + reset * old[2])
        states.append(state)
    return np.array(states)


def reference(weights, inputs, pooling):
    for layer in range(len(weights) // 8):
        forwards = read_one_way(weights, f"_l{layer}", inputs)
        backwards = read_one_way(weights, f"_l{layer}_reverse", inputs[::-1])
        inputs = np.hstack([forwards, backwards[::-1]])
    return inputs.max(0) if pooling == "max" else np.hstack([backwards[-1], forwards[-1]])


def gensen_reference(weights, vectors, text, pooling):
    words = ["<s>", *text.lower().split(), "</s>"]
    return reference(weights, [vectors.get(word, vectors["<unk>"]) for word in words], pooling)


def encode(folder, texts):
    batch = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        return AutoModel.from_pretrained(folder)(**batch, output_hidden_states=True)


@pytest.fixture
def infersent(tmp_path):
    """The converter's positional arguments."""
    write_infersent(tmp_path / "infersent.pkl")
    write_vectors(tmp_path / "vectors.txt", [*WORDS, "<s>", "</s>"])
    return tmp_path / "infersent.pkl", tmp_path / "vectors.txt", tmp_path / "out"


@pytest.mark.parametrize(
    ("version", "start", "end", "with_vectors"),
    [
        (1, "<s>", "</s>", ["<s>", "</s>", "<unk>"]),
        (2, "<p>", "</p>", ["<p>", "</p>", "</s>"]),
        (2, "<p>", "</p>", ["</p>"]),
        (2, "<p>", "</p>", []),
    ],
)
def test_infersent_matches_the_reference(infersent, version, start, end, with_vectors):
    weights = write_infersent(infersent[0])
    vectors = write_vectors(infersent[1], WORDS + with_vectors)
    convert_infersent(*infersent, version=version)
    for text, actual in zip(TEXTS, encode(infersent[2], TEXTS).pooler_output, strict=True):
        inputs = [vectors[word] for word in [start, *text.split(), end] if word in vectors]
        expected = reference(weights, inputs or [np.zeros(WORD_SIZE)], "max")
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_states_stay_at_their_tokens_when_words_are_dropped(infersent):
    convert_infersent(*infersent, version=1)
    output = encode(infersent[2], ["zebra the zebra cat", "the cat"])
    gappy, plain = output.last_hidden_state
    torch.testing.assert_close(gappy[[0, 2, 4, 5]], plain[:4])
    assert not gappy[[1, 3]].any()
    assert output.hidden_states == (output.last_hidden_state,)


def test_the_vocabulary_is_the_frequent_words_and_those_of_the_texts(infersent):
    convert_infersent(*infersent, version=1, frequent=2, texts=["A café."])
    words = AutoTokenizer.from_pretrained(infersent[2]).get_vocab().keys()
    assert words == {"<s>", "<pad>", "</s>", "<unk>", "the", "cat", "café", "."}


@pytest.mark.parametrize("pooling", ["last", "max"])
@pytest.mark.parametrize("depths", [[1], [2], [2, 1]])
def test_gensen_matches_the_reference(tmp_path, pooling, depths):
    prefixes = [tmp_path / f"nli_{depth}" for depth in depths]
    vocabularies = {1: WORDS, 2: ["dog", "cat", "the"]}
    models = [write_gensen(p, vocabularies[d], d) for p, d in zip(prefixes, depths, strict=True)]
    convert_gensen(prefixes, tmp_path / "out", pooling=pooling)
    expected = [np.hstack([gensen_reference(*m, text, pooling) for m in models]) for text in TEXTS]
    np.testing.assert_allclose(encode(tmp_path / "out", TEXTS).pooler_output, expected, atol=1e-5)
    assert AutoConfig.from_pretrained(tmp_path / "out").hidden_size == len(expected[0])


def test_gensen_expands_its_vocabulary_by_least_squares(tmp_path):
    weights, own = write_gensen(tmp_path / "nli", WORDS)
    general = write_vectors(tmp_path / "glove.txt", ["dog", "on", *WORDS, "zebra"])
    convert_gensen(
        [tmp_path / "nli"],
        tmp_path / "out",
        word_vectors=tmp_path / "glove.txt",
        frequent=1,
        texts=["Zebra"],
    )
    mapping = np.linalg.lstsq([[*general[w], 1] for w in WORDS], [own[w] for w in WORDS])[0]
    own |= {word: np.array([*general[word], 1]) @ mapping for word in ("dog", "zebra")}
    expected = [gensen_reference(weights, own, text, "last") for text in TEXTS]
    np.testing.assert_allclose(encode(tmp_path / "out", TEXTS).pooler_output, expected, atol=1e-4)


def test_only_gensen_trains_its_word_vectors(infersent, tmp_path):
    convert_infersent(*infersent, version=1)
    write_gensen(tmp_path / "nli", WORDS)
    convert_gensen([tmp_path / "nli"], tmp_path / "gensen")
    for folder, trains_words in [(infersent[2], False), (tmp_path / "gensen", True)]:
        encoder = AutoModel.from_pretrained(folder).requires_grad_(True)
        encoder(torch.tensor([[0, 4, 5, 2]])).pooler_output.sum().backward()
        assert all(parameter.grad.any() for parameter in encoder.parameters())
        assert (encoder.get_input_embeddings().weight.grad is not None) == trains_words


@pytest.mark.parametrize(
    ("convention", "text", "expected"),
    [
        (INFERSENT[1], "I can't, it's $3.50...", "I ca n't , it 's $ 3.50 ..."),
        (INFERSENT[2], "I can't, it's $3.50...", "I can 't , it 's $ 3.50 ..."),
        (
            GENSEN,
            'A "well-made" U.S. film (I cannot).',
            "a `` well-made '' u.s. film ( i can not ) .",
        ),
        (GENSEN, "a </s>", "a < / s >"),
    ],
)
def test_tokenization(convention, text, expected):
    words = expected.split()
    tokenizer = convention.tokenizer([*convention.special_tokens, *set(words)])
    start, end = convention.start, convention.end
    assert tokenizer(text).tokens() == [start, *words, end]
    assert tokenizer(text, text).tokens() == [start, *words, end, *words, end]


@pytest.mark.parametrize("chosen", [{}, {"pooling": "first"}])  # the paper's preset asks for that
def test_the_wrapper_takes_the_sentence_vector_and_reloads(infersent, tmp_path, chosen):
    convert_infersent(*infersent, version=1)
    model = BertWithDomainCNN.from_encoder(
        infersent[2], TEXTS, labels=[0, 1], normalize=False, word_size=WORD_SIZE, **chosen
    )
    batch = model.tokenizer(TEXTS, padding=True, return_tensors="pt")
    output = model(**batch)
    expected = encode(infersent[2], TEXTS).pooler_output
    torch.testing.assert_close(output.sentence_embedding[:, : 2 * STATE_SIZE], expected)
    model.save_pretrained(tmp_path / "wrapped")
    reloaded = AutoModel.from_pretrained(tmp_path / "wrapped")
    torch.testing.assert_close(reloaded(**batch).logits, output.logits)


def test_pickles_that_name_a_class_are_refused(infersent, tmp_path):
    torch.save(torch.load(infersent[0]) | {"extra": Fraction(1, 2)}, infersent[0])
    with pytest.raises(CatError, match="pickled code is never run"):
        convert_infersent(*infersent, version=1)

    write_gensen(tmp_path / "nli", WORDS)
    vocabulary = {"word2id": {"<s>": 0, "</s>": 2, "<unk>": 3}, "extra": Fraction(1, 2)}
    (tmp_path / "nli_vocab.pkl").write_bytes(pickle.dumps(vocabulary))
    with pytest.raises(CatError, match=r"names fractions\.Fraction"):
        convert_gensen([tmp_path / "nli"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_files_that_do_not_belong_together_are_explained(infersent, tmp_path):
    checkpoint, vectors, output = infersent
    with pytest.raises(CatError, match="is in use"):
        convert_infersent(checkpoint, vectors, tmp_path, version=1)
    with pytest.raises(CatError, match="No such file"):
        convert_gensen([tmp_path / "absent"], output)

    write_gensen(tmp_path / "small", ["a"])
    write_gensen(tmp_path / "large", WORDS)
    with pytest.raises(CatError, match="not an InferSent checkpoint"):
        convert_infersent(tmp_path / "small.model", vectors, output, version=1)
    (tmp_path / "large_vocab.pkl").replace(tmp_path / "small_vocab.pkl")
    with pytest.raises(CatError, match="two files of one model"):
        convert_gensen([tmp_path / "small"], output)

    gru = random_weights(np.random.default_rng(0), gates=3)
    save_state_dict(checkpoint, {f"enc_lstm.{name}": array for name, array in gru.items()})
    with pytest.raises(CatError, match="not a bidirectional LSTM"):
        convert_infersent(*infersent, version=1)
    vectors.write_text("a 1 2")
    with pytest.raises(CatError, match=r"vectors of 3 numbers.* have 2"):
        convert_infersent(*infersent, version=1)


@pytest.mark.parametrize(
    "command",
    [
        "infersent infersent.pkl --version 2 --word-vectors vectors.txt --texts vectors.txt",
        "gensen nli nli --pooling max",
    ],
)
def test_the_command_writes_a_folder_without_pickles(infersent, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_gensen(tmp_path / "nli", WORDS)
    assert CliRunner().invoke(app, f"{command} --output out").exit_code == 0
    assert {path.suffix for path in infersent[2].iterdir()} == {".json", ".safetensors"}
