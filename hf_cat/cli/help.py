"""Help in plain sections, which fits a narrow terminal and names what each flag takes."""

from copy import copy
from typing import Any

from typer.core import TyperArgument, TyperCommand

OPTIONS, READING, ASKING = "Options", "Reading the data", "Asking a language model"
TRAINING, RESEARCH = "More options for training", "Fine-tuning, and the papers' models"
SECTIONS = ("Arguments", OPTIONS, ASKING, READING, TRAINING, RESEARCH)  # the everyday ones first
# Any other flag takes the last word of its name, as in `--text-column COLUMN`.
METAVARS = {
    "N": ("batch_size", "count", "epochs", "lora_rank", "max_length", "seed", "seeds", "top_k"),
    "DATA": ("model_labelled", "test", "unlabelled", "validation"),
    "FILE": ("card", "report"),
    "FOLDER": ("checkpoints",),
    "MODEL": ("against",),
    "NAME": ("blank", "class_weight", "encoder", "pair_encoding", "word_vectors"),
    "PATH": ("output",),
    "SCORE": ("min_confidence", "min_familiarity"),
    "TEXT": ("text_pair",),
}


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return list(map(_described, super().get_params(ctx)))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records: dict[str, list[tuple[str, str]]] = {section: [] for section in SECTIONS}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if isinstance(parameter, TyperArgument) else OPTIONS
            section = getattr(parameter, "rich_help_panel", None) or usual
            records[section].append(parameter.get_help_record(ctx))
        for section in filter(records.get, SECTIONS):
            with formatter.section(section):
                formatter.write_dl(records[section], col_max=26)


def _described(parameter: Any) -> Any:
    if isinstance(parameter, TyperArgument):
        _hide_type(parameter)
    elif not parameter.is_flag:
        listed = (metavar for metavar, names in METAVARS.items() if parameter.name in names)
        parameter.metavar = next(listed, parameter.name.rpartition("_")[2].upper())
    return parameter


def _hide_type(argument: Any) -> None:
    """Typer has no setting for this: an argument's metavar replaces only its name."""
    if hasattr(argument, "display_type_rich"):  # from Typer 0.29
        argument.display_type_rich = lambda ctx: None
    else:
        argument.type = copy(argument.type)
        argument.type.name, argument.type.get_metavar = "", lambda *_, **__: ""
