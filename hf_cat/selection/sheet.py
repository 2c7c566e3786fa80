"""The rows to label next, as a sheet that `train` reads back once it is filled."""

from dataclasses import dataclass, replace
from pathlib import Path

from hf_cat.data.collection import Collection
from hf_cat.data.labelled import Input, Label
from hf_cat.data.provenance import Selection
from hf_cat.files import names
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import Inputs
from hf_cat.files.table import Record, free_name
from hf_cat.files.write import Origin, write_rows
from hf_cat.inference.scores import Target, confidence_of, to_labels
from hf_cat.selection.active_learner import ActiveLearner
from hf_cat.selection.choosing import choose_rows, draw_rows, for_guiding
from hf_cat.training.results import Trained
from hf_cat.training.settings import Settings


@dataclass(frozen=True)
class Suggestion:
    row: int  # in its file
    text: Input
    prediction: Target | None  # None on a random row, where it might sway the answer
    score: float | None
    picked: str
    record: Record  # the row's own cells


@dataclass(frozen=True)
class Suggestions:
    suggestions: list[Suggestion]
    classes: list[Label]
    notes: list[str]
    collection: Collection
    input_files: Inputs = ()  # which the sheet must not replace

    def __repr__(self) -> str:
        return f"Suggestions({len(self.suggestions):,} rows)"

    def save(self, output: str | Path, *, overwrite: bool = False) -> None:
        check_output(output, overwrite=overwrite, folder=False, inputs=self.input_files)
        own, label = self.collection.sheet_columns
        guess, score = (free_name(name, [*own, label]) for name in ("prediction", "score"))
        rows = (
            {name: x.record.get(name) for name in own}
            | {guess: x.prediction, score: x.score, names.PICKED: x.picked}
            for x in self.suggestions
        )
        columns = [*own, guess, score, names.PICKED, label]
        choices = {label: list(map(str, self.classes))}
        origin = Origin(self.input_files, self.collection.schema)
        write_rows(Path(output), columns, rows, overwrite, choices, origin)


def suggest_rows(
    collection: Collection, settings: Settings, count: int, *, at_random: bool = False
) -> Suggestions:
    data = replace(collection.corpus, validation=None)
    if at_random:
        drawn = draw_rows(data, count, settings.seed)
        picks, guesses = dict.fromkeys(drawn, Selection.AT_RANDOM), {}
    else:
        learner = ActiveLearner(settings, data)
        guide = learner.fit(for_guiding(data))
        picks = choose_rows(learner, guide, data, count)
        guesses = _guesses(learner, guide, [x for x in picks if picks[x] == Selection.BY_MODEL])
    suggestions = []
    for row, (item, how) in zip(collection.rows_of(picks), picks.items(), strict=True):
        guess, score = guesses.get(item, (None, None))
        suggestions.append(Suggestion(row.number, item, guess, score, how.value, row.record))
    notes = []
    if len(picks) < count and at_random and not all(x.can_score for x in data.labelled.provenance):
        notes.append(f"Only {len(picks):,} rows are left that are a fair sample. Add new texts.")
    elif len(picks) < count:
        notes.append(f"Only {len(picks):,} rows are unlabelled and no near-duplicate of another.")
    if data.labelled.task == "multi_label":
        notes.append("Put commas between a row's labels, and [] where it has none.")
    return Suggestions(suggestions, data.class_names, notes, collection)


def _guesses(
    learner: ActiveLearner, guide: Trained | None, inputs: list[Input]
) -> dict[Input, tuple[Target, float]]:
    if not (guide and inputs):
        return {}
    config, scores = guide.model.config, learner.scores(guide, inputs)
    sure = confidence_of(scores, config.task, config.thresholds).round(3).tolist()
    labels = to_labels(scores, config.task, config.labels, config.thresholds)
    return dict(zip(inputs, zip(labels, sure, strict=True), strict=True))
