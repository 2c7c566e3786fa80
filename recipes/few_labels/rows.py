"""The pool and the test rows of each data set."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from recipes.samples import Row, columns, per_class, pool_and_test

DATA_SETS = (
    *("ag_news", "mr", "cr", "trec", "tweet_emotion"),
    *("clinc150", "banking77", "github_issues"),
)
POOL_ROWS = 4000
TEST_ROWS = 600
MAX_NLI_CLASSES = 6  # that peer reads each text once for each class
ROUNDS = 5
MANY_CLASSES = 20


@dataclass(frozen=True)
class Pool:
    rows: list[Row]  # whose labels a contender sees only when it pays for them
    test_texts: list[str]
    test_labels: list[str]

    @property
    def texts(self) -> list[str]:
        return [text for text, _ in self.rows]

    @property
    def classes(self) -> list[str]:
        return sorted({label for _, label in self.rows})

    @property
    def batch(self) -> int:
        """Labels a round: 100 in all, or about four a class where classes are many."""
        return max(100, 4 * len(self.classes)) // ROUNDS

    def accuracy(self, answers: Sequence[str]) -> float:
        """Of the answers to the first test rows."""
        return mean(x == y for x, y in zip(answers, self.test_labels, strict=False))

    def shuffled(self, seed: int) -> list[Row]:
        return random.Random(seed).sample(self.rows, len(self.rows))

    def of_each_class(self, count: int, seed: int) -> list[Row]:
        """With many classes, two of each stand for four."""
        is_halved = count == 4 and len(self.classes) > MANY_CLASSES
        return per_class(self.shuffled(seed), 2 if is_halved else count)

    def others(self, labelled: list[Row]) -> list[str]:
        taken = {text for text, _ in labelled}
        return [text for text in self.texts if text not in taken]


def nli_rows(pool: Pool) -> int:
    """How many of the test rows the slowest peer answers: fewer, if they are long."""
    if len(pool.classes) > MAX_NLI_CLASSES:
        return 0
    return 200 if sum(map(len, pool.test_texts)) < 500 * len(pool.test_texts) else 50


def pool_of(name: str) -> Pool:
    train, test = pool_and_test(name)
    seen = dict(train)
    test = [row for row in test if row[0] not in seen][:TEST_ROWS]
    return Pool(list(seen.items())[:POOL_ROWS], *columns(test))
