"""What programs may rely on. A line of public_surface.txt can be added, but never taken away."""

import inspect
from dataclasses import fields
from pathlib import Path

import typer

import hf_cat
from hf_cat import legacy
from hf_cat.api.options import READING, TRAINING
from hf_cat.cli.main import app
from hf_cat.estimation.scored import Scored
from hf_cat.evaluation.against import Against
from hf_cat.evaluation.audit import Audit, Repeat, Suspect
from hf_cat.evaluation.baselines import BASELINES
from hf_cat.evaluation.comparison import Comparison, MethodScores
from hf_cat.evaluation.gaps import Gap
from hf_cat.exporting.export import Exported
from hf_cat.inference import explanation
from hf_cat.inference.explanation import Explanation, Word
from hf_cat.inference.predictions import Predictions
from hf_cat.inference.spec import TASKS
from hf_cat.model import configuration, pieces
from hf_cat.model.modeling import CatOutput
from hf_cat.selection.sheet import Suggestion, Suggestions
from hf_cat.training.distillation.distill import Distilled
from hf_cat.training.methods import METHODS
from hf_cat.training.results import Trained, TrainingResult
from hf_cat.training.settings import CHOICES
from recipes.tiny import toy_rows

PINNED = Path(__file__).with_name("public_surface.txt")
INTERNAL = {
    "encode",
    "join",
    "pool",
    "token_states",
    "sides",
    "has_cnn",
    "familiarity_of",
    "set_abstention",
    "BertWithDomainCNN.score",
}
# What the docs promise of the calls' results.
RESULTS = {
    Trained: "model tokenizer result",
    TrainingResult: "method encoder estimate test test_overlap notes timings",
    Scored: "metrics interval how notes scores predicted",
    Predictions: "save",
    Comparison: "encoder metric seeds test_rows test_overlap results task notes",
    MethodScores: "method scores mean spread gap seconds trained_parameters",
    Gap: "mean low high is_real",
    Audit: "rows suspects duplicates conflicts notes",
    Suspect: "row input label suggested doubt",
    Repeat: "input rows labels",
    Suggestions: "suggestions notes",
    Suggestion: "row text prediction score picked",
    Against: "gap classes fixed broken",
    Distilled: "model agreement speedup",
    Exported: "megabytes difference",
}


def parameters(name, function):
    yield name
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(given):
        where = f" at {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{name} takes {parameter.replace(annotation=parameter.empty)}{where}"


def own_fields(kind):
    own = inspect.get_annotations(kind)
    return (f"{kind.__name__}.{field.name}" for field in fields(kind) if field.name in own)


def members(kind):
    """Those that hf_cat adds. An override keeps the contract of the library that it extends."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("hf_cat")]
    inherited = {name for base in kind.__mro__ if base not in ours for name in vars(base)}
    for name in {name for base in ours for name in vars(base)} - (inherited - {"forward"}):
        title, member = f"{kind.__name__}.{name}", getattr(kind, name)
        if name.startswith(("_", "set_")) or INTERNAL & {name, title}:  # scikit-learn adds set_*
            continue
        if isinstance(member, property):
            yield title
        elif inspect.isroutine(member):
            yield from parameters(title, member)


def surface():
    for name in hf_cat.__all__:
        value = getattr(hf_cat, name)
        yield name
        if name in ("BertWithDomainCNNConfig", "CatTrainingArguments"):
            yield from own_fields(value)
        elif name != "CatError":
            yield from parameters(name, value.__init__ if inspect.isclass(value) else value)
        if inspect.isclass(value):
            yield from members(value)
    for name in legacy.__all__:
        yield from parameters(f"legacy.{name}", getattr(legacy, name))
    yield from (line for kind in (CatOutput, Explanation) for line in own_fields(kind))
    for kind, names in RESULTS.items():
        assert {*dir(kind), *inspect.get_annotations(kind)} >= set(names.split())
        yield from (f"{kind.__name__} has {name}" for name in names.split())
    yield from (f"option {name}" for name in READING | TRAINING)
    yield from (f"Word.{name} at {place}" for place, name in enumerate(Word._fields))

    program = typer.main.get_command(app)
    yield from (f"hf-cat {spelt}" for flag in program.params for spelt in flag.opts)
    for name, command in program.commands.items():
        for flag in command.params:
            yield from (f"hf-cat {name} {spelt}" for spelt in flag.opts + flag.secondary_opts)
    for setting, choices in (CHOICES | {"methods": BASELINES}).items():
        yield from (f"{setting} may be {choice}" for choice in choices if setting != "head")


def json_keys(cli, encoder, rows, model):
    pool = rows.with_name("pool.csv")
    pool.write_text("\n".join(["text", *toy_rows(80, seed=1).inputs]))
    for command, arguments in {
        "inspect": [rows],
        "train": [rows, "--encoder", encoder, "--method", "probe", "--output", model],
        "evaluate": [model, rows, "--against", model],
        "predict": [model, rows, "--output", model / "answers.csv"],
        "export": [model, "--output", model / "served"],
        "suggest": [rows, pool, "--encoder", encoder, "--count", 2],
        "distill": [model, pool, "--output", model / "fast"],
        "explain": [model, "--text", "soup"],
        "audit": [rows, "--encoder", encoder],
        "compare": [rows, "--encoder", encoder, "--methods", "probe", "--seeds", 1],
    }.items():
        printed = cli(command, *arguments, "--json").json()
        yield from (f"hf-cat {command} prints {key}" for key in printed)
    answer = cli("predict", model, "--text", "soup", "--top-k", 2, "--json").json()
    yield from (f"hf-cat predict answers with {key}" for key in answer)


def fitted_attributes(encoder):
    rows = toy_rows(30)
    fitted = hf_cat.CatClassifier(encoder, method="probe").fit(rows.inputs, rows.labels)
    return (f"CatClassifier.{name}" for name in vars(fitted) if name.endswith("_"))


def test_the_surface_is_the_pinned_one(cli, encoder, write_rows, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_cat.training.distillation.student.MIN_STEPS", 1)
    found = {*surface(), *json_keys(cli, encoder, write_rows(toy_rows(30)), tmp_path / "model")}
    found |= set(fitted_attributes(encoder))
    pinned = set(PINNED.read_text().splitlines())
    assert sorted(pinned - found) == [], "These would break programs."
    assert sorted(found - pinned) == [], f"If these must last, add them to {PINNED.name}."


def test_what_is_repeated_to_avoid_importing_torch_is_the_same():
    assert CHOICES["method"] == ("auto", *METHODS)
    assert {kind: task for task, kind in configuration.PROBLEM_TYPES.items()} == TASKS
    assert explanation.UNSPACED == pieces.UNSPACED
    assert CHOICES["pooling"] == configuration.POOLINGS
    assert CHOICES["pair_encoding"] == configuration.PAIR_ENCODINGS
    assert CHOICES["pair_features"] == configuration.PAIR_FEATURES
