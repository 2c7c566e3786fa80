"""Help that names what each flag takes, where Typer would give its Python type."""

from copy import copy
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

# Any other flag takes the last word of its name, as in `--text-column COLUMN`.
METAVARS = {
    "N": ("batch_size", "count", "epochs", "lora_rank", "max_length", "seed", "seeds", "top_k"),
    "DATA": ("test", "unlabelled", "validation"),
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


class Program(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return list(map(_described, super().get_params(ctx)))


def _described(parameter: Any) -> Any:
    if isinstance(parameter, TyperArgument):
        _hide_type(parameter)
    elif parameter.is_flag:
        parameter.metavar = ""
    else:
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
