"""Train each method that a hub config lists, test the best one, and write its card."""

import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

import typer
import yaml

from hf_cat.cli.printing import note, say, say_scores
from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Splits, without_overlap
from hf_cat.data.public import PUBLIC, load_public
from hf_cat.data.splitting import hold_out
from hf_cat.errors import CatError
from hf_cat.estimation.scored import score
from hf_cat.files.atomic import atomic_file, check_output
from hf_cat.hub.card import render_card
from hf_cat.hub.checkpoint import save_checkpoint
from hf_cat.hub.push import open_repository
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.pipeline import train
from hf_cat.training.results import Trained
from hf_cat.training.settings import Settings
from hf_cat.training.summary import summarise_scores

ROOT = Path(__file__).parent.parent
TEST_SHARE = 1 / 5  # of a data set that has no test split

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@dataclass(frozen=True)
class HubConfig:
    name: str
    data: str
    methods: list[str]  # of which cross-validation on the training rows chooses one
    settings: Settings
    license: str
    license_name: str | None = None  # which the Hub asks for when the licence is "other"
    tags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.candidates:
            raise CatError("It lists no method.")

    @property
    def candidates(self) -> list[Settings]:
        return [replace(self.settings, method=method) for method in self.methods]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            values = yaml.safe_load(path.read_text(encoding="utf-8"))
            return cls(**values | {"settings": Settings(**values.get("settings", {}))})
        except (OSError, ValueError, TypeError, AttributeError, yaml.YAMLError) as error:
            raise CatError(f"Cannot read the hub config {path}: {error}") from error

    def card_facts(self) -> dict[str, Any]:
        data, notes = PUBLIC[self.data], self.notes
        if len(self.methods) > 1:
            tried = " and ".join(self.methods)
            notes = [*notes, f"Cross-validation on the training rows chose between {tried}."]
        return {
            "name": self.name,
            "license": {"license": self.license, "license_name": self.license_name},
            "tags": self.tags,
            "dataset": {
                "name": self.data,
                "title": data.title,
                "credit": data.credit,
                "terms": data.terms,
                "notes": [*data.notes, *notes],
            },
        }


@app.command(help=__doc__)
def main(
    path: Annotated[Path, typer.Argument(help="A YAML file under hub_configs/.")],
    push: Annotated[bool, typer.Option("--push", help="Upload it too.")] = False,
    owner: Annotated[str | None, typer.Option(help="An organisation to push to.")] = None,
    private: Annotated[bool, typer.Option("--private/--public")] = True,
    cards: Annotated[Path, typer.Option(help="The folder of cards.")] = ROOT / "model_cards",
    outputs: Annotated[Path, typer.Option(help="The folder of models.")] = ROOT / "outputs",
) -> None:
    config = HubConfig.read(path)
    card, folder = cards / f"{config.name}.md", outputs / config.name
    check_output(card, overwrite=True, folder=False)
    check_output(folder, overwrite=True, folder=True)
    splits = load_public(config.data)
    repo_id = None
    if push:  # first, so that a refused token does not cost a training run
        repo_id = open_repository(f"{owner}/{config.name}" if owner else config.name, private, None)

    model = train_and_test(config, splits)
    save_checkpoint(model, folder)
    with atomic_file(card) as draft:
        draft.write_text(render_card(model.config, repo_id), encoding="utf-8")
    say(f"Saved the model to {folder} and its card to {card}.")
    if repo_id:
        say(f"Pushed to {model.push_to_hub(repo_id, private=private).repo_url}")


def train_and_test(config: HubConfig, splits: Splits) -> BertWithDomainCNN:
    """A validation split is left alone, so that the training rows are the standard ones."""
    rows, test, how = splits.train, splits.test, "on the test split"
    if test is None:
        rows, test = hold_out(rows, TEST_SHARE, config.settings.seed)
        how = f"on a held-out {TEST_SHARE:.0%} of the rows"
    corpus = Corpus(without_overlap(rows, test))
    runs = (train(corpus, settings) for settings in config.candidates)
    model = (min(runs, key=estimated_error) if len(config.methods) > 1 else next(runs)).model
    scored = score(torch_predictor(model), test, how)
    say_scores("Test", scored)
    model.config.training_summary |= summarise_scores(scored) | config.card_facts()
    return model


def estimated_error(trained: Trained) -> float:
    method, estimate = trained.result.method, trained.result.estimate
    if estimate is None or len(estimate.data) < len(trained.result.data.labelled):
        raise CatError(f"{method} does not score every row. Set `cross_validate: true`.")
    error = float(estimate.squared_errors.mean())
    say(f"The squared error of {method} on {len(estimate.data):,} held-out rows is {error:.4f}.")
    return error


if __name__ == "__main__":
    try:
        app()
    except CatError as error:
        note(f"Error: {error}")
        sys.exit(2)
