"""`predict --llm`: a language model answers the rows that the small model leaves undecided."""

from collections.abc import Sequence
from dataclasses import asdict

from hf_cat.annotation.language_model import LanguageModel
from hf_cat.annotation.prompt import Prompt
from hf_cat.data.named_classes import NamedClass, spelt_like
from hf_cat.errors import CatError
from hf_cat.files.table import listing
from hf_cat.inference.scores import Target
from hf_cat.inference.spec import ModelSpec
from hf_cat.progress import bar


class LanguageModelFallback:
    """It asks about the first `count` different texts that it is given."""

    def __init__(self, llm: LanguageModel, count: int) -> None:
        self.llm, self.name, self._count = llm, llm.provenance.labelled_by, count
        self._unasked = 0

    def __call__(self, texts: Sequence[str]) -> dict[str, Target | None]:
        answers = self.llm.answers
        new = [x for x in dict.fromkeys(texts) if x not in answers][: self._count - len(answers)]
        with self.llm.cache.opened(), bar("Asking", len(new)) as progress:
            self.llm.ask(new, progress.update)
        self._unasked += sum(text not in answers for text in texts)
        given = (text for text in texts if text in answers and not answers[text].failure)
        return {text: self.llm.prompt.label(answers[text]) for text in given}

    @property
    def counts(self) -> dict[str, object]:
        return asdict(self.llm.tally)

    @property
    def notes(self) -> list[str]:
        over = f"Rows not asked about, since --count was reached: {self._unasked:,}."
        return [*([over] if self._unasked else []), *self.llm.tally.notes]


def prompt_for_model(spec: ModelSpec, described: Sequence[NamedClass], instructions: str) -> Prompt:
    if spec.task == "regression" or spec.pair_encoding:
        raise CatError("--llm is for classes of single texts, not for pairs or numbers.")
    classes = spelt_like(described, spec.labels) or tuple(map(NamedClass, spec.labels))
    if lacking := [x for x in spec.labels if x not in {one.name for one in classes}]:
        raise CatError(f"--labels lacks {listing(lacking)}, which the model has.")
    return Prompt(classes, spec.task == "multi_label", instructions)
