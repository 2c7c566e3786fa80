from pathlib import Path
from typing import TYPE_CHECKING

from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file, check_output
from hf_cat.files.inputs import Inputs, is_within
from hf_cat.launch import is_main_process

if TYPE_CHECKING:
    from hf_cat.estimation.scored import Scored
    from hf_cat.evaluation.comparison import Comparison
    from hf_cat.training.results import Trained, TrainingResult


def report(
    result: "Trained | TrainingResult | Scored | Comparison",
    output: str | Path | None = None,
    *,
    title: str | None = None,
    overwrite: bool = False,
) -> str:
    """The HTML report on a result of `train`, `evaluate` or `compare`. `output` gets it too."""
    from hf_cat.reporting.pages import render_report

    found = result.result if isinstance(result, tuple) else result
    page = render_report(found, title)
    if output and is_main_process():
        inputs = getattr(found, "input_files", ())
        check_output(output, overwrite=overwrite, folder=False, inputs=inputs)
        with atomic_file(output, overwrite=overwrite) as draft:
            draft.write_text(page, encoding="utf-8")
    return page


def check_full_report(
    path: str | Path, model: str | Path | None, *, overwrite: bool, inputs: Inputs
) -> None:
    if model and (is_within(path, model) or is_within(model, path)):
        raise CatError(
            f"The full report quotes your rows, so it must not go where the model goes. "
            f"Give --report a file outside {model}."
        )
    check_output(path, overwrite=overwrite, folder=False, inputs=inputs)
