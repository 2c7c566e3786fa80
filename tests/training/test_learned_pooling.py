"""A BiLSTM or a convolution trains on stored token states as it would on the encoder itself."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hf_cat import BertWithDomainCNN, CatError
from hf_cat.estimation.scored import score
from hf_cat.features.sequences import to_tokens
from hf_cat.inference.scores import to_scores
from hf_cat.inference.tokenization import tokenize
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model.pooling import LEARNED_POOLINGS
from hf_cat.training.heads import learned_pooling
from hf_cat.training.heads.learned_pooling import TokenStates, head_loop
from hf_cat.training.settings import CHOICES, Settings
from recipes.tiny import toy_rows
from tests.helpers import train

PAIRS = toy_rows(40, "regression", pairs=True)
HELD = toy_rows(12, "regression", pairs=True, seed=1)


def fit(encoder, data=PAIRS, validation=HELD, **options):
    chosen = {"pooling": "conv", "use_cnn": False, "epochs": 2, "word_size": 16} | options
    return train(data, Settings("frozen", encoder, **chosen), validation)


def test_each_text_meets_the_encoder_once_however_many_epochs(encoder, monkeypatch):
    seen, token_states = [], BertWithDomainCNN.token_states

    def watched(model, tokens):
        seen.extend(tuple(ids[mask].tolist()) for ids, mask in zip(*tokens[:2], strict=True))
        return token_states(model, tokens)

    monkeypatch.setattr(BertWithDomainCNN, "token_states", watched)
    # Every second text recurs, among the training rows and in the validation rows.
    data, held = PAIRS.select(range(40)), HELD.select(range(12))
    for rows in (data, held):
        rows.inputs[:] = [(first, "pizza soup") for first, _ in rows.inputs]
    held = fit(encoder, data, held, epochs=3).result.data.validation  # less any near-duplicates
    assert len(seen) == len(set(seen)) == len({*data.texts, *held.texts})


@pytest.mark.parametrize("pooling", ["bilstm", "conv"])
def test_spilling_to_disk_gives_the_same_model(encoder, monkeypatch, tmp_path, pooling):
    in_memory = fit(encoder, pooling=pooling).model
    monkeypatch.setattr(learned_pooling, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    spilled = fit(encoder, pooling=pooling).model
    torch.testing.assert_close(spilled.state_dict(), in_memory.state_dict(), rtol=0, atol=0)
    assert isinstance(TokenStates(spilled, [(0, 5, 2)]).states, np.memmap)
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_a_full_disk_is_an_error_that_names_the_way_out(encoder, monkeypatch):
    monkeypatch.setattr(learned_pooling, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=100))
    with pytest.raises(CatError, match="TMPDIR"):
        fit(encoder)


@pytest.mark.parametrize("pooling", ["bilstm", "conv"])
@pytest.mark.parametrize(
    ("task", "pairs", "options"),
    [
        ("classification", False, {"use_cnn": True}),
        ("multi_label", False, {}),
        ("regression", True, {"use_cnn": True}),
        ("classification", True, {"pair_features": ("concatenation",)}),
        ("regression", True, {"pair_encoding": "together", "max_length": 12}),
    ],
)
def test_scores_from_stored_states_are_those_of_forward(encoder, pooling, task, pairs, options):
    data, held = toy_rows(24, task, pairs=pairs), toy_rows(12, task, pairs=pairs, seed=1)
    trained = fit(encoder, data, held, pooling=pooling, epochs=1, redact=False, **options)
    model, estimate = trained.model, trained.result.estimate
    batch = model.tokenizer(estimate.data.inputs, padding=True, return_tensors="pt")
    with torch.no_grad():
        logits = model(**batch).logits
    np.testing.assert_allclose(estimate.scores, to_scores(logits, task), atol=1e-4)


def test_every_layer_in_use_is_stored(encoder):
    model = BertWithDomainCNN.from_encoder(
        encoder, pooling="conv", layers=[1, -1], filter_sizes=[], num_labels=2
    )
    sequences = tokenize(["", "rain", "we saw some good tennis"], model.tokenizer, model.config)
    stored = model.pool(*TokenStates(model, sequences).batch(sequences))
    torch.testing.assert_close(stored, model.encode(to_tokens(sequences, model)))


@pytest.mark.parametrize("pooling", ["bilstm", "conv"])
def test_learns_which_pairs_match(encoder, pooling):
    trained = fit(encoder, toy_rows(240, "regression", pairs=True), pooling=pooling, epochs=6)
    scored = score(torch_predictor(trained.model), toy_rows(60, "regression", pairs=True, seed=2))
    assert scored.metrics["pearson"] > 0.7


@pytest.mark.parametrize(
    ("settings", "rate"),
    [
        (Settings("frozen", learning_rate=0.02), 0.02),
        (Settings("joint", learning_rate=1e-5), learned_pooling.LEARNING_RATE),
        (Settings("joint", learning_rate=1e-5, head_learning_rate=0.02), 0.02),
    ],
)
def test_the_pooling_never_trains_at_the_encoders_rate(settings, rate):
    assert head_loop(None, "regression", settings).learning_rate == rate


def test_the_settings_and_the_model_agree_on_which_poolings_learn():
    learned = {name for name in CHOICES["pooling"] if Settings(pooling=name).learns_pooling}
    assert learned == LEARNED_POOLINGS.keys()
