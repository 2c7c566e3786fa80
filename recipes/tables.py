"""Turn saved results into the tables and plots of the README and the docs.

A page asks for one with a pair of markers, and the text between them is replaced:

    <!-- results: recipes.beyond_fine_tuning.tables:table2 -->
    <!-- /results -->

The function takes the results folder. It gives Markdown, a `Plot`, or a list of those.
"""

import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from statistics import mean, stdev
from textwrap import fill
from typing import Annotated, Any

import typer

from recipes.cells import RESULTS

REPOSITORY = Path(__file__).parent.parent
MARKED = re.compile(r"^(<!-- results: (\S+) -->\n).*?^(<!-- /results -->)", re.DOTALL | re.M)
NOT_RUN = "Not run yet."

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@dataclass(frozen=True)
class Plot:
    """Lines over a logarithmic axis. Each point is the mean of its values, with their spread."""

    name: str  # of its file
    title: str
    x_label: str
    y_label: str
    lines: dict[str, dict[int, list[float]]]

    @property
    def stamp(self) -> str:
        """Kept in the image, whose pixels vary with the fonts and so cannot show drift."""
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def draw(self) -> bytes:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 3.8 + 0.35 * len(self.lines)), layout="constrained")
        axes = figure.subplots()
        for (label, points), marker in zip(self.lines.items(), "os^Dv<>PX*" * 9, strict=False):
            xs = sorted(points)
            means = [mean(points[x]) for x in xs]
            spreads = [stdev(points[x]) if len(points[x]) > 1 else 0 for x in xs]
            axes.errorbar(xs, means, spreads, label=fill(label, 95), marker=marker, capsize=3)
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label, xscale="log")
        ticks = sorted({x for points in self.lines.values() for x in points})
        axes.set_xticks(ticks, [f"{x:,}" for x in ticks])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        figure.legend(loc="outside lower center", fontsize="small", frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110, metadata={"Comment": self.stamp})
        return image.getvalue()


def markdown(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [[_escaped(cell) for cell in row] for row in rows]
    if not lines:
        return NOT_RUN
    return "\n".join(
        f"| {' | '.join(line)} |" for line in [columns, ["---"] * len(columns), *lines]
    )


def percent(scores: Sequence[float]) -> str:
    """The mean of fractions in percent, and their standard deviation if there are several."""
    spread = f" ± {100 * stdev(scores):.1f}" if len(scores) > 1 else ""
    return f"{100 * mean(scores):.1f}{spread}"


def _escaped(cell: Any) -> str:
    return re.sub(r"[\\|<`*\[]", r"\\\g<0>", " ".join(str(cell).split()))


def outdated(page: Path, results: Path) -> dict[Path, bytes]:
    """The new content of the page, and of each of its plots, where that has changed."""
    files: dict[Path, bytes] = {}

    def shown(part: str | Plot) -> str:
        if isinstance(part, str):
            return part
        image = page.parent / "figures" / f"{part.name}.png"
        if not (image.exists() and part.stamp.encode() in image.read_bytes()):
            files[image] = part.draw()
        return f"![{part.title}](figures/{image.name})"

    def filled(match: re.Match[str]) -> str:
        opening, function, closing = match.groups()
        made = resolve_name(function)(results)
        parts = made if isinstance(made, list) else [made]
        return opening + "\n" + "\n\n".join(map(shown, parts or [NOT_RUN])) + "\n\n" + closing

    old = page.read_text(encoding="utf-8")
    if (new := MARKED.sub(filled, old)) != old:
        files[page] = new.encode()
    return files


def all_pages() -> list[Path]:
    patterns = ("README.md", "docs/*.md", "recipes/README.md", "recipes/*/README.md")
    return [page for pattern in patterns for page in sorted(REPOSITORY.glob(pattern))]


@app.command(help=__doc__)
def main(
    pages: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="By default, all of them.")
    ] = None,
    results: Annotated[Path, typer.Option(show_default="recipes/results")] = RESULTS,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and fail if anything is out of date.")
    ] = False,
) -> None:
    files = {k: v for page in pages or all_pages() for k, v in outdated(page, results).items()}
    for path, content in files.items():
        if not check:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        print(f"{path} is out of date. Run python -m recipes.tables." if check else f"Wrote {path}")
    raise typer.Exit(int(check and bool(files)))


if __name__ == "__main__":
    app()
