"""Fit the class means by which a model tells texts unlike its training rows."""

from operator import ne

import torch
from torch import Tensor
from torch.nn import functional

from hf_cat.data.corpus import Corpus, in_stable_order
from hf_cat.data.splitting import Splitter
from hf_cat.features.branches import model_outputs
from hf_cat.features.processes import from_main
from hf_cat.features.sequences import Sequences
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.familiarity import QUANTILES, Familiarity
from hf_cat.model.shared_words import MIN_TEXTS
from hf_cat.training.examples import Examples

# Centring fully tells classes apart best, and not at all tells domains apart best.
KEPT_MEAN = 0.4  # in units of a centred vector's length
MAX_ROWS = 2000  # that are judged, or run again through a tuned encoder
MIN_ORDINARY_ROWS = 4
MAX_REREAD_TEXTS, MIN_REDACTED_SHARE = 100, 0.1


def from_layer(features: Tensor, examples: Examples, *, is_tuned: bool) -> Familiarity | None:
    """From one layer of [examples, layers, size], which the examples have hardly changed.

    Each row is judged by the means that it and its near-duplicates are left out of.
    """
    _, layers, size = features.shape
    if is_tuned and layers == 1:
        return None
    # A tuned last layer holds its own rows far closer than any new text. The middle does not.
    layer = layers // 2 if is_tuned else layers - 1
    vectors = features[:, layer]
    members = _members(vectors, examples.targets, examples.groups, examples.has_row, examples.task)
    if not members.numel():
        return None
    module = _with_centres(vectors, members, start=layer * size)
    placed, counts, nearest = (vectors - module.origin) * module.scale, members.sum(0), []
    sums, copies = members.T @ placed, torch.bincount(examples.of_row, minlength=len(examples))
    groups = examples.members()
    for rows in groups[:: 1 + len(groups) // MAX_ROWS]:
        own, cosines = members[rows].any(0), module.cosines(vectors[rows])
        rest = functional.normalize(sums[own] - members[rows][:, own].T @ placed[rows])
        has_rest = counts[own] > members[rows][:, own].sum(0)
        cosines[:, own] = functional.normalize(placed[rows]) @ rest.T * has_rest
        nearest.append(cosines.amax(1).repeat_interleave(copies[rows]))
    return _with_scale(module, torch.cat(nearest))


def from_vectors(seen: Tensor, members: Tensor, unseen: Tensor, start: int) -> Familiarity | None:
    """The centres come from vectors that were trained on, and the scale from others."""
    if not members.numel():
        return None
    module = _with_centres(seen, members, start)
    return _with_scale(module, module.cosines(unseen).amax(1))


@torch.no_grad()
def from_pool(
    model: BertWithDomainCNN, features: Tensor, groups: Tensor, seed: int
) -> Familiarity | None:
    """With no labelled row, from the unlabelled texts and the model's answers for them."""
    flat = features.flatten(1)
    padded = functional.pad(flat, (0, len(model.classifier.mean) - flat.shape[1]))
    logits, last = model.score(padded.to(model.device))[0].cpu(), features[:, -1]
    splitter = Splitter(groups.numpy(), logits.softmax(1).numpy(), "classification")
    seen = torch.from_numpy(splitter.folds(seed) > 0)
    if not seen.any():
        return None
    members = _members(last[seen], logits[seen], groups[seen], seen[seen], "classification")
    return from_vectors(last[seen], members, last[~seen], flat.shape[1] - last.shape[1])


def from_validation(
    model: BertWithDomainCNN, train: Examples, validation: Examples
) -> Familiarity | None:
    """From the encoder's last layer, or else the CNN, after all training."""
    if model.config.pair_encoding or not validation or validation.split == "reused":
        return None
    end = model.encoder_width or len(model.classifier.mean)
    start = end - end // len(model.config.layers) if model.encoder_width else 0
    is_used = torch.arange(len(train)) % (1 + len(train) // MAX_ROWS) == 0
    is_rare = train.targets[is_used].sum(0).abs() < MIN_ORDINARY_ROWS
    train = train.select(is_used | (train.targets[:, is_rare] > 0.5).any(1))
    seen, unseen = (
        model.classifier.features_of(model_outputs(model, x.sequences, x.inputs)[1])[:, start:end]
        for x in (train, validation)
    )
    members = _members(seen, train.targets, train.groups, train.has_row, model.config.task)
    return from_vectors(seen, members, unseen, start)


@torch.no_grad()
def allow_for_stand_ins(model: BertWithDomainCNN, corpus: Corpus) -> None:
    """Texts with stand-ins are more alike than real ones, so new texts would seem unfamiliar.

    Each quantile is lowered by what the text of that rank loses when it is read as it was given.
    """
    if (module := model.familiarity) is None:
        return
    texts = in_stable_order(corpus.labelled.inputs or corpus.pool, MAX_REREAD_TEXTS)
    redacted = corpus.redact(texts)
    if sum(map(ne, texts, redacted)) <= MIN_REDACTED_SHARE * len(texts):
        return
    both = Sequences.of(tokenize([*redacted, *texts], model.tokenizer, model.config), model.config)
    features = model.classifier.features_of(model_outputs(model, both.ids, both.of_input)[1])
    vectors = features[:, module.columns].to(model.device)
    as_trained, as_given = module.cosines(vectors).amax(1).chunk(2)
    # A training text is part of its own class's mean. Losing that is no loss for a new text.
    own_part = as_trained.mean() - module.usual.mean()
    one, other = ((vectors - module.origin) * module.scale).chunk(2)
    kept = functional.cosine_similarity(one, other)
    losses = (as_trained - as_given - own_part * (1 - kept))[as_trained.argsort()]
    lowered = module.usual - losses[torch.arange(QUANTILES) * len(texts) // QUANTILES]
    module.usual = from_main(lowered.sort().values.cpu()).to(model.device)


def _members(vectors: Tensor, targets: Tensor, groups: Tensor, is_row: Tensor, task: str) -> Tensor:
    """Which centres each example is in: [examples, centres].

    The mean of a few rows would give those rows away, so a small class shares the centre that is
    nearest to it. If all the rows together are too few, there is no centre.
    """
    members, centred = _classes(targets, task), vectors - vectors.mean(0)
    sums = members.T.float() @ centred
    owners = [set(groups[column & is_row].tolist()) for column in members.T]
    left = list(range(len(owners)))
    while left and len(owners[small := min(left, key=lambda i: len(owners[i]))]) < MIN_TEXTS:
        left.remove(small)
        if left:
            nearest = left[int((functional.normalize(sums[left]) @ sums[small]).argmax())]
            members[:, nearest] |= members[:, small]
            sums[nearest] += sums[small]
            owners[nearest] |= owners[small]
    return members[:, left].float()


def _classes(targets: Tensor, task: str) -> Tensor:
    """Rows with no label are a class of their own, and numbers are all one."""
    if task == "regression":
        return torch.ones(len(targets), 1, dtype=torch.bool)
    members = functional.one_hot(targets.argmax(1), targets.shape[1]) > 0
    if task == "multi_label":
        members = torch.cat([targets >= 0.5, (targets < 0.5).all(1, keepdim=True)], dim=1)
    return members[:, members.any(0)]


def _with_centres(vectors: Tensor, members: Tensor, start: int) -> Familiarity:
    module = Familiarity(start, vectors.shape[1], members.shape[1])
    mean, variance = vectors.mean(0), vectors.var(0, correction=0)
    own_share = 0.9 * len(vectors) / (len(vectors) + 100)  # few rows say little of one feature
    variance = own_share * variance + (1 - own_share) * variance.mean()
    module.scale = (variance * len(variance)).clamp(min=1e-9).rsqrt()
    module.origin = mean * (1 - KEPT_MEAN / (mean * module.scale).norm().clamp(min=KEPT_MEAN))
    module.centres = functional.normalize(members.T @ ((vectors - module.origin) * module.scale))
    return module


def _with_scale(module: Familiarity, ordinary: Tensor) -> Familiarity | None:
    if len(ordinary) < MIN_ORDINARY_ROWS:
        return None
    module.usual = ordinary.quantile((torch.arange(QUANTILES) + 0.5) / QUANTILES)
    module.bandwidth = (ordinary.std() / len(ordinary) ** 0.5).clamp(min=1e-4)
    return from_main(module)
