import pytest
import torch

from hf_cat.training.encoder.finishing import average_with_start, calibrated_losses, weights_of
from hf_cat.training.methods import frozen
from hf_cat.training.settings import Settings
from recipes.tiny import toy_rows
from tests.helpers import untrained


def test_overconfidence_alone_does_not_count_against_tuned_weights():
    torch.manual_seed(0)
    logits, weights = 2 * torch.randn(500, 3), torch.ones(500)
    targets = torch.eye(3)[torch.multinomial(logits.softmax(1), 1)[:, 0]]
    noisy = logits + torch.randn(500, 3)
    true, overconfident, worse = (
        calibrated_losses(x, targets, weights, "classification").mean().item()
        for x in (logits, 4 * logits, noisy)
    )
    assert overconfident == pytest.approx(true, abs=0.005)
    assert worse > overconfident + 0.03


@pytest.mark.parametrize(
    ("start", "tuned", "kept"), [(1, 1, 0.5), (-3, 1, 1), (1, -3, 0), (1, torch.nan, 0)]
)
def test_halfway_stands_unless_an_end_is_clearly_better(encoder, start, tuned, kept):
    job = untrained(toy_rows(60), Settings("probe", encoder), toy_rows(30, seed=1))
    frozen(job)
    good, weight = job.model.classifier.linear.weight.clone(), job.model.classifier.linear.weight
    with torch.no_grad():
        weight.copy_(start * good)
        before = weights_of(job.model)
        weight.copy_(tuned * good)
    assert average_with_start(job.model, before, job.validation) == kept
    torch.testing.assert_close(weight, good)
