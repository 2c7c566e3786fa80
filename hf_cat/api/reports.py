from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from hf_cat.counting.counts import Counts
from hf_cat.discovery.groups import Discovery
from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file, check_output
from hf_cat.files.inputs import Inputs, is_within
from hf_cat.launch import is_main_process

if TYPE_CHECKING:
    from hf_cat.estimation.scored import Scored
    from hf_cat.evaluation.comparison import Comparison
    from hf_cat.training.results import Trained, TrainingResult


def report(
    result: "Trained | TrainingResult | Scored | Comparison | Counts | Discovery",
    output: str | Path | None = None,
    *,
    title: str | None = None,
    overwrite: bool = False,
) -> str:
    """The HTML report on a result of `train`, `evaluate`, `compare`, `count` or `discover`."""
    found = result.result if isinstance(result, tuple) else result
    page = _render(found, title)
    if output and is_main_process():
        inputs = getattr(found, "input_files", ())
        check_output(output, overwrite=overwrite, folder=False, inputs=inputs)
        with atomic_file(output, overwrite=overwrite) as draft:
            draft.write_text(page, encoding="utf-8")
    return page


def _render(
    found: "TrainingResult | Scored | Comparison | Counts | Discovery", title: str | None
) -> str:
    """Each page imports only what it needs, so that counting from an export needs no torch."""
    if isinstance(found, Counts):
        from hf_cat.reporting.counts_page import render_counts

        return render_counts(found, title)
    if isinstance(found, Discovery):
        from hf_cat.reporting.groups_page import render_groups

        return render_groups(found, title)
    from hf_cat.reporting.pages import render_report

    return render_report(found, title)


def name_of(source: object) -> str:
    """For a title. Only a path or a Hub id has one."""
    return Path(source).name or str(source) if isinstance(source, str | Path) else ""


def check_full_report(
    path: str | Path, model: str | Path | None, *, overwrite: bool, inputs: Inputs
) -> None:
    if model and (is_within(path, model) or is_within(model, path)):
        raise CatError(
            f"The full report quotes your rows, so it must not go where the model goes. "
            f"Give --report a file outside {model}."
        )
    check_output(path, overwrite=overwrite, folder=False, inputs=inputs)


def check_outputs(
    output: str | Path | None, report: str | Path | None, *, overwrite: bool, inputs: Inputs
) -> None:
    if output and report and is_within(output, report):
        raise CatError("Give --output and --report two different files.")
    if report:
        import_module("matplotlib")  # now, since the slim install lacks it
    for path in filter(None, (output, report)):
        check_output(path, overwrite=overwrite, folder=False, inputs=inputs)
