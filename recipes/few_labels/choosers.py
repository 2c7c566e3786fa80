"""Ways to spend labels in rounds, all on the frozen encoder's vectors. small-text is a peer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from hf_cat.data.arrays import from_python
from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input, LabelledTexts
from hf_cat.data.named_classes import read_classes
from hf_cat.data.provenance import Provenance, Selection
from hf_cat.selection.active_learner import ActiveLearner
from hf_cat.selection.choosing import choose_rows, for_guiding
from recipes.benchmark.samples import Row, columns
from recipes.few_labels.rows import ROUNDS, Pool

STRATEGIES = ("BreakingTies", "LeastConfidence", "PredictionEntropy")


def corpus(pool: Pool, rows: list[Row], *, with_pool: bool) -> Corpus:
    labelled = from_python(*columns(rows)) if rows else LabelledTexts([], [], "classification", [])
    others = pool.others(rows) if with_pool else []
    return Corpus(labelled, unlabelled=others, classes=read_classes(pool.classes))


def rounds_of_suggest(pool: Pool, learner: ActiveLearner, count: int) -> Iterator[Corpus]:
    """The corpus after each round, which knows how each of its rows was picked."""
    data, label_of = corpus(pool, [], with_pool=True), dict(pool.rows)
    picks: dict[Input, Selection] = {}
    for _ in range(ROUNDS):
        picks |= choose_rows(learner, learner.fit(for_guiding(data)), data, count)
        data = corpus(pool, [(str(x), label_of[str(x)]) for x in picks], with_pool=True)
        provenance = [Provenance(selection=how) for how in picks.values()]
        data = replace(data, labelled=replace(data.labelled, provenance=provenance))
        yield data


def suggested(pool: Pool, learner: ActiveLearner) -> Iterator[list[Row]]:
    """The labelled rows after each round of `suggest`."""
    for data in rounds_of_suggest(pool, learner, pool.batch):
        yield list(zip(data.labelled.texts, data.labelled.labels, strict=True))


def by_small_text(
    pool: Pool, learner: ActiveLearner, seed: int, strategy: str
) -> tuple[list[Row], float]:
    """Its rows, and the accuracy of its own classifier. It starts from a stratified sample."""
    import small_text

    np.random.seed(seed)
    x, test = (learner.features(texts)[:, -1].numpy() for texts in (pool.texts, pool.test_texts))
    scaler, classes = StandardScaler().fit(x), pool.classes
    y, indices = np.array([classes.index(label) for _, label in pool.rows]), np.arange(len(classes))
    head = LogisticRegression(C=0.1, max_iter=1000)
    peer = small_text.PoolBasedActiveLearner(
        small_text.SklearnClassifierFactory(head, len(classes)),
        getattr(small_text, strategy)(),
        small_text.SklearnDataset(scaler.transform(x), y, target_labels=indices),
    )
    first = _with_every_class(y, pool.batch)
    peer.initialize_data(first, y[first])
    budget = ROUNDS * pool.batch
    while spare := min(pool.batch, budget - len(peer.indices_labeled)):
        peer.update(y[peer.query(spare)])
    answers = peer.classifier.model.predict(scaler.transform(test))
    accuracy = np.mean(np.array(classes)[answers] == pool.test_labels)
    return [pool.rows[i] for i in peer.indices_labeled], float(accuracy)


def _with_every_class(y: np.ndarray, count: int) -> np.ndarray:
    """small-text's classifier needs a row of each, which only the hidden labels can give it."""
    order = np.random.permutation(len(y))
    firsts = order[np.unique(y[order], return_index=True)[1]]
    return np.array(list(dict.fromkeys([*firsts, *order]))[: max(count, len(firsts))])


def guide_accuracy(
    pool: Pool, learner: ActiveLearner, rows: list[Row], *, with_pool: bool
) -> float:
    data = corpus(pool, rows, with_pool=with_pool)
    fitted = learner.fit(data)
    assert fitted is not None
    answers = learner.scores(fitted, pool.test_texts).argmax(1)
    return float(np.mean(np.array(pool.classes)[answers] == pool.test_labels))
