"""The tables of docs/benchmarks.md that compare hf_cat with its peers."""

from pathlib import Path
from statistics import median

from recipes.benchmark.saved import (
    NAMES,
    TITLES,
    Measured,
    measured,
    scores_by_set,
    seconds_by_set,
    shared,
)
from recipes.samples import DATA_SETS, SIZES
from recipes.tables import NOT_RUN, markdown, percent

TIE = 1  # a gap under this many points
PAIRS = [
    *((ours, "setfit") for ours in ("auto", "auto-no-names")),
    *((ours, "finetune") for ours in ("auto", "frozen")),
    *(("auto", peer) for peer in ("probe", "model2vec", "tfidf")),
]


def head_to_head(results: Path) -> str:
    """Pairs of contenders, on the data sets and seeds that both have run."""
    rows = []
    for size in SIZES:
        for first, second in PAIRS:
            ours, theirs = shared(measured(results, first, size), measured(results, second, size))
            if ours:
                rows.append([TITLES[size], NAMES[first], NAMES[second], *_gaps(ours, theirs)])
    columns = ["Size", "Ours", "Peer", "Median gap", "Won, tied, lost", "Worst gap", "Median time"]
    return markdown(columns, rows)


def _gaps(ours: Measured, theirs: Measured) -> list[str]:
    first, second = scores_by_set(ours), scores_by_set(theirs)
    gaps = {data: round(100 * (first[data] - second[data]), 6) for data in first}
    won, lost = (sum(sign * gap >= TIE for gap in gaps.values()) for sign in (1, -1))
    worst = min(gaps, key=gaps.__getitem__)
    own, other = seconds_by_set(ours), seconds_by_set(theirs)
    return [
        f"{median(gaps.values()):+z.1f}",
        f"{won}, {len(gaps) - won - lost}, {lost}",
        f"{gaps[worst]:+z.1f} ({worst})",
        f"{median(own[data] / other[data] for data in own):.2f} ×",
    ]


def scores(results: Path) -> list[str]:
    """Each contender's score, and its seconds."""
    parts = []
    for size, sets in SIZES.items():
        ran = {name: cells for m, name in NAMES.items() if (cells := measured(results, m, size))}
        rows = [[data, *(_cell(cells, data) for cells in ran.values())] for data in sets]
        parts.append(markdown([TITLES[size], *ran], rows) if ran else NOT_RUN)
    return parts


def _cell(cells: Measured, data: str) -> str:
    own = [cell["score"] for (name, _), cell in cells.items() if name == data]
    return f"{percent(own)} ({seconds_by_set(cells)[data]:.0f})" if own else ""


def branch(results: Path) -> str:
    """What the n-gram path adds at 800 rows."""
    both = shared(*(measured(results, x, "800") for x in ("frozen", "frozen-no-cnn")))
    whole, bare = map(scores_by_set, both)
    sets = [data for data in DATA_SETS if data in whole]
    gains = [f"{100 * (whole[data] - bare[data]):+z.1f}" for data in sets]
    return markdown(sets, [gains] if sets else [])


def best(results: Path) -> str:
    """What `--preset best` gains on the default with the same rows, and what it costs."""
    both = shared(*(measured(results, x, "800") for x in ("best", "auto")))
    score, default = map(scores_by_set, both)
    seconds, default_seconds = map(seconds_by_set, both)
    encoder = {data: cell["encoder"] for (data, _), cell in both[0].items()}
    rows = (
        [
            data,
            encoder[data],
            percent([score[data]]),
            f"{100 * (score[data] - default[data]):+z.1f}",
            f"{seconds[data] / default_seconds[data]:.1f} ×",
        ]
        for data in DATA_SETS
        if data in score
    )
    return markdown(["Data", "Its choice", "Score", "Gain on the default", "Time to train"], rows)
