"""Methods that only comparisons run, since no checkpoint can hold them: CCA and bags of words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor

from hf_cat.evaluation.cca import Candidates, Combine, cca_candidates, kcca_candidates
from hf_cat.inference.predictor import convolve
from hf_cat.model.head import compare
from hf_cat.progress import track
from hf_cat.training.examples import Examples
from hf_cat.training.head.blend import choose_thresholds
from hf_cat.training.head.on_dev import ALPHAS, DevFit, search_penalty
from hf_cat.training.run import Run

MAX_WORDS = 3000  # the head's features are dense, and fitting it is cubic in their number


@dataclass(frozen=True)
class Rival:
    """The paper's head over a combination of the encoder's vector and a domain model's."""

    domain: Literal["cnn", "bow"]
    candidates: Callable[[np.ndarray, np.ndarray], Candidates]
    uses_encoder: bool = True


def concatenations(first: np.ndarray, second: np.ndarray) -> Candidates:
    def join(alpha: float, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.hstack([first, alpha * second])

    return (({"alpha": alpha}, partial(join, alpha)) for alpha in ALPHAS)


def domain_alone(first: np.ndarray, second: np.ndarray) -> Candidates:
    yield {}, lambda first, second: second


RIVALS = {
    "cca": Rival("cnn", cca_candidates),
    "kcca": Rival("cnn", kcca_candidates),
    "bow": Rival("bow", domain_alone, uses_encoder=False),
    "frozen+bow": Rival("bow", concatenations),
    "cca+bow": Rival("bow", cca_candidates),
    "kcca+bow": Rival("bow", kcca_candidates),
}


class RivalModel:
    """A rival, fitted on a run's examples. The run's CNN must be trained, if the rival has one."""

    def __init__(self, rival: Rival, run: Run) -> None:
        self.rival, self.run = rival, run
        if rival.domain == "bow":
            # The words are the tokenizer's, which also serves scripts that have no spaces.
            words = TfidfVectorizer(analyzer=list, max_features=MAX_WORDS, dtype=np.float32)
            self.words = words.fit(run.train.sequences)
        dev = run.need_validation()
        train_views, dev_views = self._views(run.train), self._views(dev)

        def fit(chosen: dict[str, float], combine: Combine) -> tuple[DevFit, Any, Combine]:
            x, dev_x = _tensor(combine(*train_views)), _tensor(combine(*dev_views))
            return search_penalty(x, dev_x, run.train, dev, run.task), chosen, combine

        fits = (fit(*one) for one in track(rival.candidates(*train_views), "Searching the grid"))
        self.head, chosen, self.combine = min(fits, key=lambda found: found[0].cost)
        run.findings |= chosen | {"penalty": self.head.penalty}
        self.thresholds = None
        if run.task == "multi_label":
            self.thresholds = choose_thresholds(self.head.dev_logits, dev)

        # For each of the head's features, CCA learns a weight a feature, and KCCA one a row.
        sizes: dict[Any, int] = {
            cca_candidates: sum(view.shape[1] for view in train_views),
            kcca_candidates: 2 * len(run.train),
        }
        inputs = sizes.get(rival.candidates, 0)
        weight, bias = self.head.weight, self.head.bias
        self.parameters = inputs * len(weight) + weight.numel() + bias.numel()

    def logits(self, examples: Examples) -> Tensor:
        config = self.run.model.config
        logits = _tensor(self.combine(*self._views(examples))) @ self.head.weight + self.head.bias
        return logits * config.target_scale + config.target_mean

    def _views(self, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
        model = self.run.model
        general = torch.empty(len(examples), 0)
        if self.rival.uses_encoder:
            general = model.join(self.run.encoded(examples), None)
        if self.rival.domain == "bow":
            domain = _tensor(self.words.transform(examples.sequences).toarray())
        else:
            domain = convolve(model, examples.sequences)
        return general.numpy(), compare(domain[examples.inputs], model.config).numpy()


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).float()
