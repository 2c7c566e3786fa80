"""All that training may see. Test rows are not here, so they can choose nothing."""

import heapq
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median
from typing import Self

import numpy as np

from hf_cat.data.class_names import describing_texts
from hf_cat.data.labelled import Input, Label, LabelledTexts, SourceRow, halves
from hf_cat.data.named_classes import NamedClass
from hf_cat.data.near_duplicates import has_near_duplicate_in, near_duplicate_groups, repeat_groups
from hf_cat.data.provenance import LabelSource, Provenance, Selection
from hf_cat.errors import CatError

MODEL_EXAMPLE_WEIGHT = 0.3  # as that of a label from self-training
MAX_POOL = 5000
MAX_REPEATS = 5  # that count, so that one automatic message cannot outweigh the other rows

Redact = Callable[[Sequence[Input]], list[Input]]


def unredacted(inputs: Sequence[Input]) -> list[Input]:
    return list(inputs)


@dataclass(frozen=True)
class Corpus:
    labelled: LabelledTexts  # each with its provenance
    validation: LabelledTexts | None = None
    unlabelled: Sequence[Input] = ()
    classes: Sequence[NamedClass] = ()  # if the user named them; some may have no row
    overruled: Sequence[SourceRow] = ()  # models' answers that do not train, but can be checked
    to_relabel: Sequence[Input] = ()  # unlabelled, since their class was split
    # How a model reads the texts, which `job_for` settles once it has that model's tokenizer.
    redact: Redact = field(default=unredacted, repr=False)
    compared_characters: int = 0  # of each text, to find near-duplicates. 0 finds only repeats

    @property
    def has_pairs(self) -> bool:
        return self.labelled.has_pairs or any(isinstance(x, tuple) for x in self.unlabelled[:1])

    @property
    def class_names(self) -> list[Label]:
        return [one.name for one in self.classes] or list(self.labelled.class_counts)

    @cached_property
    def pool(self) -> list[Input]:
        """The sample of the unlabelled texts that is read. Its cap bounds time and memory."""
        return in_stable_order(self.unlabelled, MAX_POOL)

    @property
    def texts(self) -> list[str]:
        """Those of the labelled rows and of the pool."""
        return self.labelled.texts + [text for item in self.pool for text in halves(item)]

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each labelled row, the same for near-duplicates."""
        return self.groups_of(self.labelled.inputs)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each labelled row's. Near-duplicates that have one label count as one text together.

        An exact repeat counts again, as a weight would, but copies of every row change nothing.
        """
        rows = self.labelled
        given = np.array([label.weight for label in rows.provenance], float)
        if not (self.compared_characters and rows):
            return given
        keys = list(zip(self.groups.tolist(), map(repr, rows.labels), rows.inputs, strict=True))
        repeats, largest = Counter(keys), Counter[int]()
        for (group, _), texts in Counter(key[:2] for key in repeats).items():
            largest[group] = max(largest[group], texts)
        given *= [min(1, MAX_REPEATS / repeats[key]) for key in keys]
        totals = defaultdict[object, float](float)
        for key, weight in zip(keys, given, strict=True):
            totals[key] += weight
        return given / max(1, median(totals.values())) / [largest[key[0]] for key in keys]

    def groups_of(self, inputs: Sequence[Input]) -> np.ndarray:
        if not self.compared_characters:
            return repeat_groups(inputs)
        return near_duplicate_groups(self.redact(inputs), self.compared_characters)

    def has_seen(self, inputs: Sequence[Input]) -> np.ndarray:
        """Which of these repeat a labelled row, or are near-duplicates of one."""
        return has_near_duplicate_in(inputs, self.labelled.inputs, self.groups_of)

    def name_rows(self, labels: Sequence[Label]) -> LabelledTexts:
        """The names and descriptions of these classes, unless any has only a code."""
        texts = describing_texts(self.classes or list(map(NamedClass, labels)))
        return _class_rows(zip(labels, texts, strict=False), Provenance(LabelSource.CLASS_NAME))

    def example_rows(self) -> LabelledTexts:
        examples = ((one.name, one.examples) for one in self.classes)
        by_person = Provenance(selection=Selection.AS_EXAMPLE)
        rows, chosen = (
            _class_rows(examples, by_person),
            {x.name: x.model_labelled for x in self.classes},
        )
        by_model = Provenance(LabelSource.MODEL, Selection.AS_EXAMPLE, MODEL_EXAMPLE_WEIGHT)
        pairs = zip(rows.inputs, rows.labels, strict=True)
        return replace(
            rows, provenance=[by_model if x in chosen[y] else by_person for x, y in pairs]
        )

    def with_usable_examples(self) -> Self:
        """Without the classes' examples that would give away a labelled row's label."""
        if not (examples := self.example_rows()):
            return self
        seen = set(examples.where(self.has_seen(examples.inputs)).inputs)
        classes = [
            replace(one, examples=tuple(x for x in one.examples if x not in seen))
            for one in self.classes
        ]
        return replace(self, classes=classes)

    def with_learnable_classes(self) -> Self:
        """Without the classes that have neither a row nor a name that could start them."""
        counts = self.labelled.class_counts

        def has_texts(one: NamedClass) -> bool:
            return bool(one.examples) or one.name in counts

        worded = [x for x in self.classes if has_texts(x) or describing_texts([x])]
        for classes in (self.classes, worded):
            if describing_texts(classes):
                return replace(self, classes=classes)
        return replace(self, classes=list(filter(has_texts, self.classes)))

    def select(self, indices: Collection[int]) -> Self:
        """With only these labelled rows."""
        return replace(self, labelled=self.labelled.select(indices))

    def check_validation(self) -> None:
        rows, other = self.labelled, self.validation
        if other and (other.task, other.has_pairs) != (rows.task, rows.has_pairs):
            raise CatError(
                "The validation rows must have the same kind of text and label as the training "
                "rows."
            )

    def with_usable_validation(self) -> Self:
        """Without the validation rows that training has seen, or that have a new label."""
        labelled, validation = self.labelled, self.validation
        if not validation:
            return self
        usable = validation
        if labelled.task != "regression":
            known = set(self.class_names)
            usable = usable.where([known >= set(labels) for labels in usable.label_lists])
        return replace(self, validation=usable.where(~self.has_seen(usable.inputs)) or None)


def in_stable_order(inputs: Iterable[Input], count: int) -> list[Input]:
    """A random sample that depends on the texts alone, so that a later run finds it cached."""
    return heapq.nsmallest(count, dict.fromkeys(inputs), key=lambda x: zlib.crc32(repr(x).encode()))


def _class_rows(
    texts: Iterable[tuple[Label, Sequence[str]]], provenance: Provenance
) -> LabelledTexts:
    rows = [(text, label) for label, own in texts for text in own]
    return LabelledTexts(
        [text for text, _ in rows],
        [label for _, label in rows],
        "classification",
        rows=[0] * len(rows),
        provenance=[provenance] * len(rows),
    )
