from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from hf_cat.data.labelled import Input, Label, LabelledTexts
from hf_cat.data.named_classes import NamedClass
from hf_cat.data.splitting import without_overlap
from hf_cat.errors import CatError


@dataclass(frozen=True)
class Corpus:
    """All that training may see. Test rows are not here, so they can choose nothing."""

    labelled: LabelledTexts
    validation: LabelledTexts | None = None
    unlabelled: Sequence[Input] = ()
    weights: Sequence[float] | None = None  # a positive one for each labelled row
    classes: Sequence[NamedClass] = ()  # if the user named them; some may have no row
    picked: frozenset[Input] = frozenset()  # chosen on purpose for labelling, so no fair sample

    @property
    def has_pairs(self) -> bool:
        return self.labelled.has_pairs or any(isinstance(x, tuple) for x in self.unlabelled[:1])

    @property
    def class_names(self) -> list[Label]:
        return [one.name for one in self.classes] or list(self.labelled.class_counts)

    def select(self, indices: Collection[int]) -> Self:
        """With only these labelled rows."""
        weights = None if self.weights is None else [self.weights[i] for i in indices]
        return replace(self, labelled=self.labelled.select(indices), weights=weights)

    def with_usable_validation(self) -> Self:
        """Without the validation rows that have a training text or a new label."""
        labelled, validation = self.labelled, self.validation
        if validation is None:
            return self
        if (validation.task, validation.has_pairs) != (labelled.task, labelled.has_pairs):
            raise CatError(
                "The validation rows must have the same kind of text and label as the training "
                "rows."
            )
        usable = without_overlap(validation, labelled)
        if labelled.task != "regression":
            known = set(self.class_names)
            lists = (x if isinstance(x, list) else [x] for x in usable.labels)
            usable = usable.select(i for i, labels in enumerate(lists) if known >= set(labels))
        return replace(self, validation=usable or None)
