"""`joint` and `finetune` with hf_cat's own settings, beside the same two with the paper's."""

from itertools import product
from pathlib import Path

from recipes.beyond_fine_tuning.claims import DOMAIN, summary_of
from recipes.beyond_fine_tuning.saved import HERE, paper_figures
from recipes.cells import Cells
from recipes.recipe import Recipe
from recipes.tables import markdown, percent

Accuracies = dict[tuple[str, int], float]  # by data set and seed

METHODS = ("joint", "finetune")
OWN, PAPER = "hf_cat's", "The paper's"
GROUPS = {"2": ("amazon", "yelp", "imdb"), "3": ("mr", "mpqa", "subj", "trec")}  # by its table
GAPS = [(("joint", OWN), other) for other in (("finetune", OWN), ("joint", PAPER))]


def tables(results: Path) -> list[str]:
    recipe = Recipe.read(HERE / "defaults.yaml")
    papers = [Recipe.read(HERE / f"table{table}.yaml").results for table in GROUPS]
    files = {OWN: [recipe.results], PAPER: papers}
    runs = {
        (method, whose): _accuracies([results / name for name in names], method, recipe)
        for whose, names in files.items()
        for method in METHODS
    }
    scores = [[*run, *(_shown(runs[run], data) for data in recipe.data)] for run in runs]
    scores += [[method, "As the paper prints", *_printed(method)] for method in METHODS]
    gaps = []
    for (ours, other), sets in product(GAPS, GROUPS.values()):
        if shared := [key for key in runs[ours] if key in runs[other] and key[0] in sets]:
            points = [100 * (runs[ours][key] - runs[other][key]) for key in shared]
            data = ", ".join(name for name in sets if name in dict(shared))
            gaps.append([f"{other[0]} with {other[1].lower()} settings", data, *summary_of(points)])
    return [
        markdown(["Method", "Settings", *recipe.data], scores),
        markdown(["hf_cat's joint against", "Data", "Gap", "Won, tied, lost"], gaps),
    ]


def _accuracies(files: list[Path], method: str, recipe: Recipe) -> Accuracies:
    return {
        (how["data"], how["seed"]): cell["accuracy"]
        for file in files
        for cell in Cells(file)
        if (how := cell["settings"])["method"] == method
        and how["encoder"] == recipe.settings["encoder"]
    }


def _shown(run: Accuracies, data: str) -> str:
    own = [accuracy for (name, _), accuracy in run.items() if name == data]
    return percent(own) if own else ""


def _printed(method: str) -> list[str]:
    domain = DOMAIN if method == "joint" else ""
    return [
        paper_figures(table, method, domain, "bert")[data]
        for table, sets in GROUPS.items()
        for data in sets
    ]
