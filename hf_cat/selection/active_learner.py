"""A model that is refitted in seconds, since it keeps the encoder's vectors in memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input
from hf_cat.errors import CatError
from hf_cat.features.batching import Ids
from hf_cat.features.branches import encode
from hf_cat.features.frozen_encoder import FrozenEncoder
from hf_cat.features.sequences import Sequences
from hf_cat.inference.scores import to_scores
from hf_cat.inference.tokenization import tokenize
from hf_cat.training.building import build_model, with_new_head
from hf_cat.training.methods import METHODS
from hf_cat.training.pipeline import check_corpus, resolve_settings, run_job
from hf_cat.training.preparing import job_for
from hf_cat.training.results import Trained
from hf_cat.training.self_training.pool import Pool
from hf_cat.training.settings import Settings

LAYER_STEP = 3  # every third layer says nearly as much as all of them
CHUNK = 2048


class ActiveLearner:
    """The frozen method without the CNN, for single texts. Its models are never saved."""

    def __init__(self, settings: Settings, corpus: Corpus) -> None:
        """The corpus need have no label or class yet."""
        settings = replace(settings, method="frozen", use_cnn=False, redact=False)
        self.settings = resolve_settings(settings, corpus)
        architecture = METHODS["frozen"].architecture.resolved(self.settings, corpus)
        model = build_model(replace(architecture, rows=0), corpus, self.settings, classes=[])
        self._encoder = FrozenEncoder(model, LAYER_STEP, cache=settings.cache)
        self._ids: dict[Input, Ids] = {}

    def features(self, inputs: Sequence[Input]) -> Tensor:
        """[inputs, layers, size]."""
        if new := [item for item in inputs if item not in self._ids]:
            self._ids.update(zip(new, self._tokenized(new), strict=True))
        return self._encoder([self._ids[item] for item in inputs])

    def last_layer_once(self, inputs: Sequence[Input]) -> Tensor:
        """For texts that are too many to keep, in memory or on disk."""
        return encode(self._encoder.model, self._tokenized(inputs))[:, -1]

    def _tokenized(self, inputs: Sequence[Input]) -> list[Ids]:
        model = self._encoder.model
        read = Sequences.of(tokenize(inputs, model.tokenizer, model.config), model.config)
        return [read.ids[i] for i in read.of_input[:, 0]]

    def has_read(self, item: Input) -> bool:
        return self._ids.get(item) in self._encoder

    def candidates(self, corpus: Corpus) -> Sequence[Input]:
        """The unlabelled texts that self-training reads."""
        return Pool.of(corpus, self._encoder.model).inputs

    def fit(self, corpus: Corpus) -> Trained | None:
        """None if there is nothing to learn from yet."""
        try:
            check_corpus(corpus, self.settings)
        except CatError:
            return None
        model = with_new_head(self._encoder.model, corpus, self._encoder.layers)
        job = job_for(model, corpus, self.settings)
        result = run_job(replace(job, encode=lambda _, sequences: self._encoder(sequences)))
        return Trained(model, model.tokenizer, result)

    @torch.no_grad()
    def scores(self, fitted: Trained, inputs: Sequence[Input]) -> np.ndarray:
        model = fitted.model
        chunks = (self.features(inputs[i : i + CHUNK]) for i in range(0, len(inputs), CHUNK))
        logits = [model.score(x.flatten(1).to(model.device))[0].cpu() for x in chunks]
        return to_scores(torch.cat(logits), model.config.task)

    @torch.no_grad()
    def familiarity(self, fitted: Trained, inputs: Sequence[Input]) -> np.ndarray | None:
        model = fitted.model
        if model.familiarity is None:
            return None
        return model.familiarity(self.features(inputs).flatten(1).to(model.device)).cpu().numpy()
