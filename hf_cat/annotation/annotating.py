"""`annotate`: from a collection to a file of model-labelled rows, which `train` reads back."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from hf_cat.annotation.endpoint import Endpoint
from hf_cat.annotation.language_model import LanguageModel, Tally
from hf_cat.annotation.prompt import Message, Prompt
from hf_cat.annotation.rounds import provenance_of, rounds
from hf_cat.data.collection import Collection
from hf_cat.data.named_classes import NamedClass
from hf_cat.data.provenance import MIN_FAIR_ROWS, Provenance
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import Inputs
from hf_cat.files.write import Origin, write_rows
from hf_cat.inference.scores import Target
from hf_cat.progress import bar
from hf_cat.training.settings import Settings


@dataclass(frozen=True)
class Annotations:
    labels: dict[str, Target | None]  # by text. None where no class fits; failures are left out
    provenance: dict[str, Provenance]
    tally: Tally
    notes: list[str]
    collection: Collection
    input_files: Inputs = ()  # which the output must not replace

    def __repr__(self) -> str:
        return f"Annotations({len(self.labels):,} rows, {self.tally})"

    def save(self, output: str | Path, *, overwrite: bool = False) -> None:
        check_output(output, overwrite=overwrite, folder=False, inputs=self.input_files)
        own, label = self.collection.sheet_columns
        ours = [names.PICKED, names.LABELLED_BY, label]
        columns = [*(name for name in own if name not in (*ours, names.WEIGHT)), *ours]
        rows = (
            row.record | self.provenance[text].cells | {label: self.labels[text]}
            for text, row in zip(self.labels, self.collection.rows_of(self.labels), strict=True)
        )
        origin = Origin(self.input_files, self.collection.schema)
        write_rows(Path(output), columns, rows, overwrite, origin=origin)


@dataclass(frozen=True)
class DryRun:
    messages: list[Message]  # of one request
    requests: int  # at most, but for retries
    tokens: int  # roughly, in all


def prompt_for(collection: Collection, instructions: str) -> Prompt:
    rows = collection.splits.train
    classes = collection.classes or tuple(map(NamedClass, rows.class_counts))
    if len(classes) < 2:
        raise CatError("Name the classes with --labels, so that the language model can choose.")
    return Prompt(classes, rows.task == "multi_label", instructions)


def dry_run(collection: Collection, prompt: Prompt, count: int) -> DryRun:
    data = collection.corpus
    texts = list(map(str, data.pool or data.labelled.inputs))
    requests = min(count, len({*data.unlabelled, *data.labelled.inputs}))
    tokens = round(requests * fmean(map(prompt.expected_tokens, texts)))
    return DryRun(prompt.messages(texts[0]), requests, tokens)


def annotate_rows(
    collection: Collection, endpoint: Endpoint, prompt: Prompt, count: int, settings: Settings
) -> Annotations:
    data = replace(collection.corpus, validation=None, classes=prompt.classes)
    llm = LanguageModel(endpoint, prompt)
    with llm.cache.opened(), bar("Asking", count) as progress:
        try:
            for texts in rounds(data, llm, count, settings):
                llm.ask(texts, progress.update)
        except CatError as error:
            kept = f" To write those alone, pass --count {llm.kept}." if llm.kept else ""
            raise CatError(f"{error}{kept} {llm.tally.notes[-1]}") from None
    labels = {text: prompt.label(x) for text, x in llm.answers.items() if not x.failure}
    if llm.answers and not labels:
        raise CatError(f"No text was answered. {llm.last_failure or llm.tally.notes[0]}")
    notes = []
    if len(llm.answers) < count:
        notes.append(
            f"There were only {len(llm.answers):,} rows to ask about, apart from any that have a "
            "label or are near-duplicates."
        )
    if checked := len(llm.answers.keys() & set(data.labelled.inputs)):
        note = f"A person labelled {checked:,} of these rows too, and `train` keeps those labels."
        if checked >= MIN_FAIR_ROWS:
            note += " It will say how often the language model is right."
        notes.append(note)
    provenance = {text: provenance_of(text, llm) for text in labels}
    return Annotations(labels, provenance, llm.tally, notes + llm.tally.notes, collection)
