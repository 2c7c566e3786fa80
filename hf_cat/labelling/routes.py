"""The page's requests. They are private to the page, and may change with it."""

from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, get_args

from fastapi import Body, FastAPI, Request
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from hf_cat.api.commands import command_line
from hf_cat.data.arrays import as_inputs
from hf_cat.data.labelled import as_record
from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file
from hf_cat.inference.predictions import Predictions
from hf_cat.labelling import views
from hf_cat.labelling.finishing import ACTIVITIES, Finishing, Step
from hf_cat.labelling.output import LabelledFile
from hf_cat.labelling.questions import Question, QuestionPicker
from hf_cat.labelling.review import View, review
from hf_cat.labelling.store import Answer, Mark, NotSaved
from hf_cat.labelling.views import Json
from hf_cat.labelling.wording import for_page

STATIC = Path(__file__).with_name("static")
REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'"


class GivenAnswer(BaseModel):
    row: int
    classes: tuple[int, ...] | None
    seen: tuple[int, ...] | None = None  # the classes that the page showed as its answer
    picked: Literal["at random", "by the model", "in review", "skipped"]


class GivenClass(BaseModel):
    name: str = Field(max_length=200)
    description: str = Field("", max_length=2000)
    examples: list[str] = []


def make_app(
    picker: QuestionPicker, output: LabelledFile, finishing: Finishing, title: str
) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.exception_handler(CatError)
    def refuse(_: Request, error: CatError) -> PlainTextResponse:
        return PlainTextResponse(str(error), 507 if isinstance(error, NotSaved) else 400)

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/state")
    def state() -> Json:
        return views.state(picker) | {
            "title": title,
            "output": str(output.path),
            "isWritten": not output.problem,
            "problem": output.problem or picker.problem,
            "finishing": ACTIVITIES.get(finishing.running or ""),
        }

    @app.get("/api/progress")
    def progress() -> Json:
        return views.progress(picker)

    _add_answers(app, picker, state)
    _add_classes(app, picker, state)
    _add_finish(app, output, finishing)
    return app


def _add_answers(app: FastAPI, picker: QuestionPicker, state: Callable[[], Json]) -> None:
    project = picker.project

    @app.get("/api/question")
    def question(random: bool = False, row: int | None = None, picked: str = "") -> Json:
        """The `row` that was on the screen, if it is still open, and else the next."""
        if row is not None and project.is_open(project.checked_row(row)):
            asked: Question | None = Question(row, picked)
        else:
            asked = picker.next_question(at_random=random)
        return {"question": views.question(picker, asked), "state": state()}

    @app.put("/api/answers/{action}")
    def answer(action: str, answers: list[GivenAnswer], random: bool = False) -> Json:
        given = {x.row: Answer(x.classes, x.picked) for x in answers}
        saved = project.answer(action, given, {x.row: x.seen for x in answers})
        return question(random) | {"saved": saved}

    @app.delete("/api/answers/{action}")
    def undo(action: str) -> Json:
        undone = [{"row": row, "classes": x.classes} for row, x in project.undo(action).items()]
        return {"undone": undone, "state": state()}

    @app.get("/api/rows")
    def rows(view: View, search: str = "", label: int | None = None, page: int = 0) -> Json:
        return review(picker, view, search, label, page)

    @app.get("/api/rows/{row}/text")
    def text(row: int) -> Json:
        return {"text": project.texts[project.checked_row(row)]}

    @app.get("/api/rows/{row}/words")
    def words(row: int) -> list[Json]:
        return views.words(picker, row)

    @app.put("/api/marks/{kind}")
    def mark(kind: Mark, rows: list[int], on: bool = True) -> Json:
        project.mark(kind, rows, is_on=on)
        return {}


def _add_classes(app: FastAPI, picker: QuestionPicker, state: Callable[[], Json]) -> None:
    project = picker.project

    @app.post("/api/classes")
    def add_class(given: GivenClass) -> Json:
        return {"id": project.save_class(given.name, given.description), "state": state()}

    @app.put("/api/classes/{number}")
    def change_class(number: int, given: GivenClass) -> Json:
        return {"id": project.save_class(given.name, given.description, number), "state": state()}

    @app.delete("/api/classes/{number}")
    def delete_class(number: int) -> Json:
        project.delete_class(number)
        return {"state": state()}

    @app.post("/api/classes/{number}/merge/{into}")
    def merge(number: int, into: int) -> Json:
        project.merge(number, into)
        return {"state": state()}

    @app.get("/api/groups")
    def groups(split: int | None = None, new: bool = False) -> list[Json]:
        """Those of all the texts, the parts of a class to `split`, or the one that is `new`."""
        if new:
            return views.groups([picker.new_class] if picker.new_class else [])
        if split is not None and picker.proposer:
            return views.groups(picker.proposer.parts_of(split, picker.read, picker.advice))
        return views.groups(picker.groups or [] if split is None else [])

    @app.post("/api/groups")
    def accept(groups: list[GivenClass], split: int | None = None, new: bool = False) -> Json:
        project.add_groups([(one.name, one.examples) for one in groups], split)
        if new and picker.new_class:  # whether or not it was taken, it is not pointed out again
            project.mark("not new", picker.new_class.rows)
        return {"state": state()}


def _add_finish(app: FastAPI, output: LabelledFile, finishing: Finishing) -> None:
    @app.get("/api/finish")
    def finish() -> Json:
        summary, counted = finishing.summary, finishing.printed("count")
        shown = ("rows", "metrics", "intervals", "scored", "scored_rows", "is_floor", "labellers")
        return {
            **{name: getattr(finishing, name) for name in ("running", "stage", "fraction")},
            "outcomes": finishing.outcomes,
            "summary": summary and {key: summary.get(key) for key in shown},
            "isStale": finishing.is_stale("train"),
            "lostClasses": finishing.lost_classes,
            "shares": list(counted.get("shares", {}).items()),
            "sharesNotes": list(filter(None, map(for_page, counted.get("notes", [])))),
            "thresholds": list(finishing.printed("train").get("thresholds", {}).items()),
            "precision": finishing.precision,
            "folder": str(finishing.folder),
            "model": str(finishing.model),
            "hasPredictions": finishing.predictions.exists(),
            "arePredictionsStale": finishing.is_stale("predict"),
            "commands": [command_line(finishing.arguments(step)) for step in get_args(Step)],
        }

    @app.post("/api/finish/{step}")
    def start(step: Step) -> Json:
        finishing.start(step)
        return finish()

    @app.delete("/api/finish/{step}")
    def cancel(step: Step) -> Json:
        finishing.cancel(step)
        return finish()

    @app.put("/api/precision")
    def set_precision(precision: Annotated[str, Body(embed=True)]) -> Json:
        finishing.set_precision(precision)
        return finish()

    @app.post("/api/try")
    def try_text(text: Annotated[str, Body(embed=True)]) -> Json:
        [item] = as_inputs([text])
        return next(iter(Predictions(finishing.predictor(), [], [(as_record(item), item)])))

    @app.get("/report")
    def report() -> FileResponse:
        headers = {"Content-Security-Policy": REPORT_POLICY}
        page = finishing.report if finishing.report.exists() else finishing.model / "report.html"
        return FileResponse(_existing(page), headers=headers)

    @app.get("/download/labelled")
    def labelled() -> FileResponse:
        copy = finishing.folder / f"download-{output.path.name}"  # theirs may be in use
        output.copy_to(copy)
        return _download(copy, output.path.name)

    @app.get("/download/predictions")
    def predictions() -> FileResponse:
        return _download(_existing(finishing.predictions), finishing.predictions.name)


def _download(path: Path, name: str) -> FileResponse:
    """Without a byte-order mark, Excel reads a CSV file in the system's legacy encoding."""
    if path.suffix.lower() in (".csv", ".tsv"):
        content, path = path.read_bytes(), path.with_name(f"marked-{path.name}")
        with atomic_file(path) as draft:
            draft.write_bytes(BOM_UTF8 + content)
    return FileResponse(path, filename=name)


def _existing(path: Path) -> Path:
    if not path.exists():
        raise CatError(f"There is no {path.name} yet. Make it on the Finish screen.")
    return path
