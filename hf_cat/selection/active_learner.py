"""A model that is refitted in seconds, since it keeps the encoder's vectors in memory."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input, LabelledTexts
from hf_cat.errors import CatError
from hf_cat.features.batching import Ids
from hf_cat.features.branches import encode, encode_cached
from hf_cat.features.sequences import Sequences
from hf_cat.inference.scores import to_scores
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.configuration import PROBLEM_TYPES
from hf_cat.training.building import build_model
from hf_cat.training.pipeline import check_data, resolve_settings, run_job
from hf_cat.training.preparing import job_for, without_twin_examples
from hf_cat.training.results import TrainingResult
from hf_cat.training.self_training.pool import Pool
from hf_cat.training.settings import Settings

LAYER_STEP = 3  # every third layer says nearly as much as all of them
CHUNK = 2048


@dataclass(frozen=True)
class FittedLearner:
    """One fit of a `ActiveLearner`."""

    model: BertWithDomainCNN
    result: TrainingResult


class ActiveLearner:
    """The frozen method without the CNN, for single texts."""

    def __init__(self, settings: Settings, texts: Sequence[str]) -> None:
        nothing = LabelledTexts([], [], "classification", [])
        settings = replace(settings, method="frozen", redact=False)  # its models are never saved
        self.settings = resolve_settings(settings, nothing, texts)
        self._base = build_model(nothing, self.settings, classes=[0, 1])
        self._layers = list(range(len(self._base.config.layers)))[::-LAYER_STEP][::-1]
        self._ids: dict[Input, Ids] = {}
        self._vectors: dict[Ids, Tensor] = {}

    def features(self, inputs: Sequence[Input]) -> Tensor:
        """[inputs, layers, size]. Each text is encoded once."""
        if new := [item for item in inputs if item not in self._ids]:
            config = self._base.config
            read = Sequences.of(tokenize(new, self._base.tokenizer, config), config)
            self._ids.update(zip(new, (read.ids[i] for i in read.of_input[:, 0]), strict=True))
        return self._encode(self._base, [self._ids[item] for item in inputs])

    def has_read(self, item: Input) -> bool:
        return self._ids.get(item) in self._vectors

    def within_budget(self, inputs: Sequence[Input]) -> Sequence[Input]:
        """As many as self-training reads."""
        return Pool.of(inputs, self._base.tokenizer, self._base.config).inputs

    def fit(self, data: Corpus) -> FittedLearner | None:
        """None if there is nothing to learn from yet."""
        try:
            check_data(data, self.settings)
        except CatError:
            return None
        job = job_for(self._untrained(data), without_twin_examples(data), self.settings)
        return FittedLearner(job.model, run_job(replace(job, encode=self._encode), data))

    @torch.no_grad()
    def scores(self, fitted: FittedLearner, inputs: Sequence[Input]) -> np.ndarray:
        model = fitted.model
        chunks = (self.features(inputs[i : i + CHUNK]) for i in range(0, len(inputs), CHUNK))
        logits = [model.score(x.flatten(1).to(model.device))[0].cpu() for x in chunks]
        return to_scores(torch.cat(logits), model.config.task)

    def _untrained(self, data: Corpus) -> BertWithDomainCNN:
        """A new head on the same encoder."""
        base, config = self._base, deepcopy(self._base.config)
        config.layers = [config.layers[i] for i in self._layers]
        config.classes, config.problem_type = data.class_names, PROBLEM_TYPES[data.labelled.task]
        model = BertWithDomainCNN(config, base.encoder)
        model.projection, model.tokenizer = base.projection, base.tokenizer
        return model.to(base.device).eval()

    def _encode(self, _: BertWithDomainCNN, sequences: Sequence[Ids]) -> Tensor:
        if new := [ids for ids in dict.fromkeys(sequences) if ids not in self._vectors]:
            # With every layer, so that `train` finds these vectors in the cache.
            vectors = (encode_cached if self.settings.cache else encode)(self._base, new)
            self._vectors.update(zip(new, vectors[:, self._layers], strict=True))
        return torch.stack([self._vectors[ids] for ids in sequences])
