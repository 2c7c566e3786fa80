"""Model cards. Every fact in one comes from the config, so a card follows its checkpoint."""

import re
import warnings
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, Template

from hf_cat.estimation.scored import IMBALANCED
from hf_cat.estimation.wording import FLOOR, HEADLINE, METRICS

if TYPE_CHECKING:
    from hf_cat.model import BertWithDomainCNNConfig

Export = Literal["float32", "int8"] | None  # None for a checkpoint
CARD = "README.md"
MARK = "<!-- hf_cat rewrites this card on every save. Delete this line to keep your edits. -->"
# What could end a line or a cell, or start markup or a link. An underscore in a word cannot.
SYNTAX = re.compile(
    r"[\x00-\x1f\x7f\u2028\u2029<>&\[\]\\`*~|$@#{}]|:(?=\S)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])"
)


def render_card(
    config: "BertWithDomainCNNConfig",
    repo_id: str | None = None,
    tags: Sequence[str] = (),
    export: Export = None,
) -> str:
    """The card for a repository, or for a folder, whose path it does not mention."""
    summary = config.training_summary
    name = repo_id.rpartition("/")[2] if repo_id else summary.get("name", "hf_cat model")
    return _template().render(
        metadata=_metadata(config, name, tags, export).to_yaml(),
        export=export,
        mark=MARK,
        name=name,
        source=repo_id,
        config=config,
        summary=summary,
        dataset=summary.get("dataset"),
        metrics=_metrics(config),
        intervals=_intervals(config),
        majority=_majority(config),
        wording=METRICS,
        floor=FLOOR,
    )


def write_card(
    config: "BertWithDomainCNNConfig",
    folder: str | Path,
    repo_id: str | None = None,
    tags: Sequence[str] = (),
    export: Export = None,
) -> None:
    """Write the card, unless the folder has the user's own. A failure is only a warning."""
    path = Path(folder, CARD)
    try:
        if not has_own_card(folder):
            path.write_bytes(render_card(config, repo_id, tags, export).encode(errors="replace"))
    except Exception as error:  # no card is worth the weights
        warnings.warn(f"The model is saved without a card: {error}", stacklevel=2)


def has_own_card(folder: str | Path) -> bool:
    path = Path(folder, CARD).expanduser()
    return path.is_file() and MARK.encode() not in path.read_bytes()


def _majority(config: "BertWithDomainCNNConfig") -> tuple[object, float] | None:
    """The class that is so common that accuracy says little, and its share of the rows."""
    counts = config.training_summary.get("class_counts")
    if config.task != "classification" or not counts or max(counts) < IMBALANCED * sum(counts):
        return None
    return config.labels[counts.index(max(counts))], max(counts) / sum(counts)


def _metrics(config: "BertWithDomainCNNConfig") -> dict[str, float]:
    """With the one to go by first. A saved config has them in alphabetical order."""
    metrics = config.training_summary.get("metrics", {})
    first = "f1_macro" if _majority(config) else HEADLINE[config.task]
    return {name: metrics[name] for name in (first, *METRICS, *metrics) if name in metrics}


@cache
def _template() -> Template:
    environment = Environment(trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    environment.filters["text"] = _as_text
    return environment.from_string((files("hf_cat.hub") / "card_template.md").read_text("utf-8"))


def _intervals(config: "BertWithDomainCNNConfig") -> dict[str, list[float] | None]:
    """By metric. An earlier model stores a lone `interval`, which is of its task's usual metric."""
    summary = config.training_summary
    return {HEADLINE[config.task]: summary.get("interval")} | summary.get("intervals", {})


def _metadata(
    config: "BertWithDomainCNNConfig", name: str, tags: Sequence[str], export: Export
) -> ModelCardData:
    summary = config.training_summary
    dataset = summary.get("dataset", {})
    results = [
        EvalResult(
            task_type="text-classification",
            dataset_type=dataset.get("name", "custom"),
            dataset_name=f"{dataset.get('name', 'Own data')}, measured {summary['scored']}",
            metric_type=metric,
            metric_name=METRICS[metric].name if metric in METRICS else None,
            metric_value=round(float(value), 4),
        )
        for metric, value in _metrics(config).items()
    ]
    return ModelCardData(
        model_name=name,
        library_name="onnx" if export else "transformers",
        pipeline_tag="text-classification",
        base_model=config.encoder_name,
        tags=["hf_cat", config.task.replace("_", "-"), *summary.get("tags", []), *tags],
        eval_results=results if results and export != "int8" else None,
        **summary.get("license") or config.encoder_license,
    )


def _as_text(value: object) -> str:
    return SYNTAX.sub(lambda match: f"&#{ord(match[0])};", str(value))
