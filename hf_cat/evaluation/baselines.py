"""Methods that only comparisons run, since no checkpoint can hold them: CCA and bags of words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor

from hf_cat.evaluation.cca import Candidates, Combine, cca_candidates, kcca_candidates
from hf_cat.model.head import compare
from hf_cat.progress import track
from hf_cat.training.examples import Examples
from hf_cat.training.heads.on_dev import ALPHAS, HOW, DevFit, search_penalty
from hf_cat.training.job import Job
from hf_cat.training.results import HeldOut

MAX_WORDS = 3000  # the head's features are dense, and fitting it is cubic in their number


@dataclass(frozen=True)
class Baseline:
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


BASELINES = {
    "cca": Baseline("cnn", cca_candidates),
    "kcca": Baseline("cnn", kcca_candidates),
    "bow": Baseline("bow", domain_alone, uses_encoder=False),
    "frozen+bow": Baseline("bow", concatenations),
    "cca+bow": Baseline("bow", cca_candidates),
    "kcca+bow": Baseline("bow", kcca_candidates),
}


class FittedBaseline:
    """A baseline, fitted on a job's examples. The model's CNN must be fitted, if it has one."""

    def __init__(self, baseline: Baseline, job: Job) -> None:
        self.baseline, self.job = baseline, job
        train, dev = job.split()
        if baseline.domain == "bow":
            # The words are the tokenizer's, which also serves scripts that have no spaces.
            words = TfidfVectorizer(analyzer=list, max_features=MAX_WORDS, dtype=np.float32)
            self.words = words.fit(train.sequences)
        train_views, dev_views = self._views(train), self._views(dev)

        def fit(chosen: dict[str, float], combine: Combine) -> tuple[DevFit, dict, Combine]:
            x, dev_x = _tensor(combine(*train_views)), _tensor(combine(*dev_views))
            return search_penalty(x, dev_x, train, dev), chosen, combine

        fits = (fit(*one) for one in track(baseline.candidates(*train_views), "Searching the grid"))
        self.head, chosen, self.combine = min(fits, key=lambda found: found[0].cost)
        self.findings = chosen | {"penalty": self.head.penalty}
        self.thresholds = HeldOut.of(dev, self.head.dev_logits, HOW).thresholds

        # For each of the head's features, CCA learns a weight a feature, and KCCA one a row.
        sizes: dict[Callable, int] = {
            cca_candidates: sum(view.shape[1] for view in train_views),
            kcca_candidates: 2 * len(train),
        }
        inputs = sizes.get(baseline.candidates, 0)
        weight, bias = self.head.weight, self.head.bias
        self.parameters = inputs * len(weight) + weight.numel() + bias.numel()

    def logits(self, examples: Examples) -> Tensor:
        features = _tensor(self.combine(*self._views(examples)))
        return examples.in_label_units(features @ self.head.weight + self.head.bias)

    def _views(self, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
        general = self.job.encoder_features(examples) if self.baseline.uses_encoder else None
        if (domain := self.job.cnn_features(examples)) is None:
            bags = _tensor(self.words.transform(examples.sequences).toarray())
            domain = compare(bags[examples.inputs], self.job.model.config)
        general = torch.empty(len(examples), 0) if general is None else general.flatten(1)
        return general.numpy(), domain.numpy()


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).float()
