from pathlib import Path
from typing import TYPE_CHECKING

from hf_cat.compute.launch import is_main_process
from hf_cat.files.atomic import atomic_file, check_output

if TYPE_CHECKING:
    from hf_cat.evaluation.comparison import Comparison
    from hf_cat.metrics.scored import Scored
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

    page = render_report(result.result if isinstance(result, tuple) else result, title)
    if output and is_main_process():
        check_output(output, overwrite=overwrite, folder=False)
        with atomic_file(output, overwrite=overwrite) as draft:
            draft.write_text(page, encoding="utf-8")
    return page
