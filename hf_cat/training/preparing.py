"""From rows and settings to a `Job`: an untrained model, and the examples that it reads."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import torch

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label, LabelledTexts
from hf_cat.data.named_classes import NamedClass
from hf_cat.data.near_duplicates import has_near_duplicate_in, near_duplicate_groups
from hf_cat.estimation.scored import to_truth
from hf_cat.features.branches import encode, encode_cached
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.building import build_model, target_scaling
from hf_cat.training.examples import Examples, Tokenized, balancing_weights
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS
from hf_cat.training.redaction import Redact, Redactor
from hf_cat.training.self_training.checks import why_no_self_training
from hf_cat.training.self_training.names import as_sequences, describing_texts, with_class_texts
from hf_cat.training.self_training.pool import Pool, sample
from hf_cat.training.settings import Settings


def without_twin_examples(data: Corpus) -> Corpus:
    """A class's example that is also a labelled row would give that row's label away."""
    examples = [text for one in data.classes for text in one.examples]
    if not (examples and data.labelled):
        return data
    twins = set(compress(examples, has_near_duplicate_in(examples, data.labelled.inputs)))
    kept = (tuple(x for x in one.examples if x not in twins) for one in data.classes)
    return replace(
        data, classes=[replace(x, examples=y) for x, y in zip(data.classes, kept, strict=True)]
    )


def prepare_job(data: Corpus, settings: Settings, classes: list[Label] | None = None) -> Job:
    """Build an untrained model, and tokenize the rows for it."""
    unlabelled = [] if why_no_self_training(data, settings) else sample(data.unlabelled)
    model = build_model(data.labelled, settings, classes or data.class_names, unlabelled)
    return job_for(model, data, settings)


def job_for(model: BertWithDomainCNN, data: Corpus, settings: Settings) -> Job:
    redact: Redact = list
    notes: Iterable[str] = ()
    if settings.redacts:
        redact = Redactor([*data.labelled.inputs, *sample(data.unlabelled)], model.tokenizer)
        notes = redact.notes_on(data.labelled.inputs)

    def tokenized(rows: LabelledTexts) -> Tokenized:
        ids = tokenize(redact(rows.inputs), model.tokenizer, model.config)
        return Tokenized(ids, to_truth(rows.labels, rows.task, model.config.labels))

    validation = tokenized(data.validation) if data.validation else None
    train = tokenized(data.labelled)
    if data.weights is not None:
        train = train._replace(weights=torch.tensor(data.weights).float())
        if model.config.task == "regression":
            model.config.update(target_scaling(data.labelled.labels, data.weights))
    job = make_job(model, settings, train, validation)
    return with_names_and_pool(replace(job, notes=(*job.notes, *notes)), data, redact)


def with_names_and_pool(job: Job, data: Corpus, redact: Redact) -> Job:
    """Add what the classes' names say, their examples, and the unlabelled texts."""
    tokenizer, config, train = job.model.tokenizer, job.model.config, job.train
    if not METHODS[job.settings.method].self_trains or job.settings.head_needs_validation:
        return job
    classes = data.classes or [NamedClass(label) for label in config.labels]
    if config.task != "regression":
        texts = [list(map(str, redact(one.examples))) for one in classes]
        examples = as_sequences(texts, tokenizer, config)
        names = as_sequences(describing_texts(classes), tokenizer, config)
        job = replace(job, train=with_class_texts(train, examples), names=names)
    if data.unlabelled and not why_no_self_training(data, job.settings):
        pool = Pool.of(data.unlabelled, tokenizer, config, job.train.sequences, redact)
        job = replace(job, pool=pool)
    return job


def make_job(
    model: BertWithDomainCNN, settings: Settings, train: Tokenized, validation: Tokenized | None
) -> Job:
    weights = None
    if settings.class_weight:
        counted = (
            train.truth if train.weights is None else train.truth * train.weights.numpy()[:, None]
        )
        weights = balancing_weights(counted)
    examples = Examples.of(train.ids, train.truth, model.config, weights, train.weights)
    held = Examples.of(*validation[:2], model.config, weights) if validation else None
    job = Job(model, settings, examples, held, encode=encode_cached if settings.cache else encode)
    return _with_twins_grouped(job) if settings.group_near_duplicates and examples else job


def _with_twins_grouped(job: Job) -> Job:
    """Group the training examples, and drop each validation example with a twin among them."""
    tokenizer, task, validation = job.model.tokenizer, job.model.config.task, job.validation
    texts = job.train.texts(tokenizer)
    train = replace(job.train, groups=torch.from_numpy(near_duplicate_groups(texts)))
    if job.train.can_be_held_out(task) and not train.can_be_held_out(task):
        note = (
            "The rows are too alike to keep near-duplicates apart, so the estimate holds only for more "
            "near-duplicates of them, and flatters the model on anything else. Add more varied rows."
        )
        return replace(job, notes=(note,))
    if validation:
        twinned = has_near_duplicate_in(validation.texts(tokenizer), texts)
        validation = validation.select(torch.from_numpy(~twinned))
    return replace(job, train=train, validation=validation or None)
