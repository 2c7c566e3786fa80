"""Average fine-tuned weights with the frozen start that they came from."""

from hf_cat.compute.processes import from_main
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.encoder.calibration import validation_losses
from hf_cat.training.examples import Examples
from hf_cat.training.results import Weights


def weights_of(model: BertWithDomainCNN) -> Weights:
    return {name: value.detach().cpu().clone() for name, value in model.named_parameters()}


def average_with_start(model: BertWithDomainCNN, start: Weights, validation: Examples) -> float:
    """Keep half of tuning's change, unless all or none is clearly better. Gives that part."""
    tuned = weights_of(model)

    def keep(fraction: float) -> None:
        mixed = {name: start[name].lerp(value, fraction) for name, value in tuned.items()}
        model.load_state_dict(mixed if fraction else start, strict=False)

    losses = {}
    for fraction in (0.5, 1.0, 0.0):
        keep(fraction)
        losses[fraction] = validation_losses(model, validation).nan_to_num(nan=1e6, posinf=1e6)

    def sure_gain(fraction: float) -> float:
        """Over halfway, less its standard error: a few rows should not decide by their luck."""
        gains = losses[0.5] - losses[fraction]
        return float(gains.mean() - gains.std(correction=0) / len(gains) ** 0.5)

    keep(best := from_main(max(losses, key=sure_gain)))
    return best
