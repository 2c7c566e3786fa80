"""The page's requests. They are private to the page, and may change with it."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Annotated, Literal, get_args

from fastapi import Body, FastAPI, Request
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from hf_cat.api.commands import command_line
from hf_cat.data.arrays import as_inputs
from hf_cat.data.labelled import as_record
from hf_cat.data.provenance import Selection
from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file
from hf_cat.inference.predictions import Predictions
from hf_cat.labelling import views
from hf_cat.labelling.finishing import Finishing, Step
from hf_cat.labelling.output import LabelledFile
from hf_cat.labelling.questions import QuestionPicker
from hf_cat.labelling.store import Answer, NotSaved
from hf_cat.labelling.views import Json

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


def make_app(
    picker: QuestionPicker, output: LabelledFile, finishing: Finishing, title: str
) -> FastAPI:
    app, project = FastAPI(openapi_url=None), picker.project
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.exception_handler(CatError)
    def refuse(_: Request, error: CatError) -> PlainTextResponse:
        return PlainTextResponse(str(error), 507 if isinstance(error, NotSaved) else 400)

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/state")
    def state() -> Json:
        problem = output.problem or picker.problem
        about = {"title": title, "output": str(output.path), "problem": problem}
        return views.state(picker) | about

    @app.get("/api/question")
    def question() -> Json:
        return {"question": views.question(picker, picker.next_question()), "state": state()}

    @app.post("/api/answers")
    def answer(answers: list[GivenAnswer]) -> Json:
        given = {x.row: Answer(x.classes, x.picked) for x in answers}
        action, saved = project.answer(given, {x.row: x.seen for x in answers})
        return question() | {"action": action, "saved": saved}

    @app.delete("/api/answers/{action}")
    def undo(action: str, picked: str = Selection.IN_REVIEW) -> Json:
        """Ask again as it was asked, unless it has been undone already."""
        undone = project.undo(action)
        asked = (undone[0], picked) if undone else picker.next_question()
        return {"question": views.question(picker, asked), "state": state()}

    @app.get("/api/rows")
    def rows(view: views.View, search: str = "", label: int | None = None, page: int = 0) -> Json:
        return views.review(picker, view, search, label, page)

    @app.get("/api/rows/{row}/words")
    def words(row: int) -> list[Json]:
        return views.words(picker, row)

    @app.post("/api/classes")
    def add_class(given: GivenClass) -> Json:
        return {"id": project.save_class(given.name, given.description), "state": state()}

    @app.put("/api/classes/{number}")
    def change_class(number: int, given: GivenClass) -> Json:
        return {"id": project.save_class(given.name, given.description, number), "state": state()}

    @app.post("/api/classes/{number}/merge/{into}")
    def merge(number: int, into: int) -> Json:
        project.merge(number, into)
        return {"state": state()}

    @app.get("/api/progress")
    def progress() -> Json:
        return views.progress(picker)

    @app.get("/api/finish")
    def finish() -> Json:
        return {
            **{name: getattr(finishing, name) for name in ("running", "stage", "fraction")},
            "outcome": finishing.outcome,
            "summary": finishing.summary,
            "rows": finishing.rows.name,
            "folder": str(finishing.model),
            "hasPredictions": finishing.predictions.exists(),
            "commands": [command_line(finishing.arguments(step)) for step in get_args(Step)],
        }

    @app.post("/api/finish/{step}")
    def start(step: Step) -> Json:
        finishing.start(step)
        return finish()

    @app.delete("/api/finish")
    def cancel() -> Json:
        finishing.cancel()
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
        copy = finishing.model.with_name(f"download-{output.path.name}")  # theirs may be in use
        project.write(copy, labelled_only=True)
        return _download(copy, output.path.name)

    @app.get("/download/predictions")
    def predictions() -> FileResponse:
        return _download(_existing(finishing.predictions), finishing.predictions.name)

    return app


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
