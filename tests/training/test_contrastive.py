import torch

from hf_cat.training.encoder import contrastive
from hf_cat.training.settings import Settings
from recipes.tiny import toy_rows
from tests.helpers import untrained


def test_a_batch_that_is_encoded_twice_has_the_same_dropout_and_gradient(encoder, monkeypatch):
    """`checkpoint` restores no random state here, as it restores none on a GPU."""
    weights = []
    for limit in (10**6, 0):
        monkeypatch.setattr(contrastive, "MAX_TOKENS_IN_MEMORY", limit)
        job = untrained(toy_rows(48), Settings("contrastive", encoder, epochs=2))
        contrastive.train_contrastive(job.model, job.train, job.settings)
        weights.append(job.model.encoder.state_dict())
    torch.testing.assert_close(*weights, rtol=0, atol=1e-7)
