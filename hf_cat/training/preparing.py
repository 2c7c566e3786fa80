"""From a corpus and resolved settings to a `Job`. Every front door comes through `job_for`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hf_cat.data.corpus import Corpus, Redact, unredacted
from hf_cat.data.labelled import Label, LabelledTexts, to_truth
from hf_cat.data.near_duplicates import characters_within
from hf_cat.data.splitting import Splitter
from hf_cat.features.branches import encode, encode_cached
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.building import build_model
from hf_cat.training.checks import notes_on
from hf_cat.training.examples import Examples
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS, self_trains
from hf_cat.training.redaction.redactor import Redactor
from hf_cat.training.self_training.checks import why_no_self_training
from hf_cat.training.self_training.pool import Pool
from hf_cat.training.settings import Settings

TOO_ALIKE = (
    "The rows are too alike to keep near-duplicates apart, so the estimate holds only for more "
    "near-duplicates of them, and flatters the model on anything else. Add more varied rows."
)


@dataclass(frozen=True)
class TokenizedTexts(LabelledTexts):
    """Rows that came as tokens. They train as they are, unless their text needs a stand-in."""

    token_ids: Sequence[Sequence[int]] = field(kw_only=True)
    truth: np.ndarray = field(kw_only=True)  # which may be soft, as `labels` cannot

    def select(self, indices: Iterable[int]) -> Self:
        kept = list(indices)
        token_ids = [self.token_ids[i] for i in kept]
        return replace(super().select(kept), token_ids=token_ids, truth=self.truth[kept])


def prepare_job(corpus: Corpus, settings: Settings, classes: list[Label] | None = None) -> Job:
    """Build an untrained model for the corpus. `classes` may name more than its rows have."""
    architecture = METHODS[settings.method].architecture.resolved(settings, corpus)
    read = replace(corpus, unlabelled=()) if why_no_self_training(corpus, settings) else corpus
    model = build_model(architecture, read, settings, classes or corpus.class_names)
    scale_targets(model, corpus.labelled)
    return job_for(model, corpus, settings)


def scale_targets(model: BertWithDomainCNN, rows: LabelledTexts) -> None:
    """A new model for regression works on standardised values."""
    if rows.task == "regression":
        mean = np.average(rows.labels, weights=rows.weights)
        spread = np.sqrt(np.average(np.square(np.array(rows.labels) - mean), weights=rows.weights))
        model.config.update({"target_mean": float(mean), "target_scale": float(spread) or 1.0})


def job_for(model: BertWithDomainCNN, given: Corpus, settings: Settings) -> Job:
    corpus, notes = _as_read(given, model, settings)
    by_class = _balancing_weights(corpus, model) if settings.class_weight else None
    train = _examples(corpus.labelled, corpus, model, by_class, corpus.groups, corpus.weights)
    validation = None
    if corpus.validation:
        validation = _examples(corpus.validation, corpus, model, by_class)
        validation = replace(validation, split="validation")
    if left_out := len(given.validation or ()) - len(corpus.validation or ()):
        notes.append(
            f"Left out {left_out:,} validation rows with a new label, or the text or a "
            "near-duplicate of a training row."
        )
    notes += notes_on(corpus.labelled, train, model.config.max_tokens)
    encoding = encode_cached if settings.cache else encode
    job = Job(model, settings, corpus, train, validation, train.emptied(), encode=encoding)
    return _with_unlabelled(replace(job, notes=tuple(notes)))


def _as_read(
    corpus: Corpus, model: BertWithDomainCNN, settings: Settings
) -> tuple[Corpus, list[str]]:
    """The corpus with its stand-ins and its near-duplicates settled, and what to say of those."""
    rows, notes = corpus.labelled, list[str]()
    if settings.redacts:
        redactor = Redactor([*rows.inputs, *corpus.pool], model.tokenizer)
        corpus = replace(corpus, redact=redactor)
        notes += redactor.notes_on(rows.inputs)
    if not settings.group_near_duplicates:
        return corpus.with_usable_validation(), notes
    characters = characters_within(model.config.max_tokens)
    grouped = replace(corpus, compared_characters=characters).with_usable_validation()
    if _can_hold_out(grouped):
        return grouped, notes
    if _can_hold_out(corpus):
        notes.append(TOO_ALIKE)
    return corpus.with_usable_validation(), notes


def _can_hold_out(corpus: Corpus) -> bool:
    return Splitter.of(corpus.labelled, corpus.groups).can_hold_out


def _with_unlabelled(job: Job) -> Job:
    """Add the classes' names and examples, and the pool, where the method learns from those."""
    model = job.model
    if not self_trains(job.settings) or job.corpus.has_pairs or model.config.task == "regression":
        return job
    corpus = job.corpus.with_usable_examples()  # once, for every fold that is made of this corpus
    train = job.train.joined(_examples(corpus.example_rows(), corpus, model))
    names = _examples(
        corpus.name_rows(model.config.labels), replace(corpus, redact=unredacted), model
    )
    job = replace(job, corpus=corpus, train=train, names=names)
    can_read_pool = model.encoder is not None and corpus.unlabelled
    if can_read_pool and not why_no_self_training(corpus, job.settings):
        job = replace(job, pool=Pool.of(corpus, model, train.sequences))
    return job


def _examples(
    rows: LabelledTexts,
    corpus: Corpus,
    model: BertWithDomainCNN,
    class_weights: Tensor | None = None,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Examples:
    token_ids, truth = token_ids_of(rows, model, corpus.redact), _truth(rows, model)
    by_row = torch.tensor([x.weight for x in rows.provenance] if weights is None else weights)
    return Examples.of(
        token_ids,
        truth,
        model.config,
        class_weights,
        None if (by_row == 1).all() else by_row.float(),
        groups=groups,
        provenance=rows.provenance,
    )


def token_ids_of(
    rows: LabelledTexts, model: BertWithDomainCNN, redact: Redact = unredacted
) -> Sequence[Sequence[int]]:
    texts = redact(rows.inputs)
    if not isinstance(rows, TokenizedTexts):
        return tokenize(texts, model.tokenizer, model.config)
    return [
        ids if text == given else tokenize([text], model.tokenizer, model.config)[0]
        for ids, text, given in zip(rows.token_ids, texts, rows.inputs, strict=True)
    ]


def _truth(rows: LabelledTexts, model: BertWithDomainCNN) -> np.ndarray:
    if isinstance(rows, TokenizedTexts):
        return rows.truth
    return to_truth(rows.labels, rows.task, model.config.labels)


def _balancing_weights(corpus: Corpus, model: BertWithDomainCNN) -> Tensor:
    """A weight for each class, with which every class weighs the same in total."""
    totals = torch.from_numpy(corpus.weights @ _truth(corpus.labelled, model)).float()
    return totals.sum() / (len(totals) * totals.where(totals > 0, 1))
