from pathlib import Path

from recipes.cells import Cells
from recipes.tables import markdown


def table(results: Path) -> str:
    rows = []
    for cell in Cells(results / "trust/audit.jsonl"):
        found = f"{cell['flipped_in_top']} of the top {cell['flipped']} are flipped rows"
        rows.append(["Audit", cell["settings"]["seed"], found])
    for cell in Cells(results / "trust/explanations.jsonl"):
        top, chance = cell["top_fall"], cell["random_fall"]
        rows.append(["Explanations", cell["settings"]["seed"], f"{top:.3f} against {chance:.3f}"])
    return markdown(["Check", "Seed", "Result"], rows)
