from hf_cat.api.from_data import describe
from hf_cat.api.options import Option, parse_options
from hf_cat.cli import flags
from hf_cat.cli.printing import say, say_json, say_table, shorten
from hf_cat.data.labelled import halves
from hf_cat.data.read import read_splits

MAX_CLASSES_SHOWN = 30


@flags.including(flags.reading)
def inspect(data: flags.Data, as_json: flags.Json = False, **options: Option) -> None:
    """Show how a file is read, without loading a model."""
    splits = read_splits(data, parse_options(options)[0])
    rows, reading = splits.train, splits.train.reading
    counts = rows.class_counts
    others = {name: len(part) for name in ("validation", "test") if (part := getattr(splits, name))}
    if as_json:
        say_json(
            {
                "rows": len(rows),
                "task": rows.task,
                "text_column": _one_or_all(reading.text_columns),
                "pair_column": reading.pair_column,
                "label_column": _one_or_all(reading.label_columns),
                "labels": {str(label): count for label, count in counts.items()},
                "dropped": reading.dropped,
                "other_splits": others,
                "notes": reading.notes,
            }
        )
        return

    say(describe(rows) + "".join(f", and {count:,} {name} rows" for name, count in others.items()))
    say(f"Text: {' + '.join(reading.text_columns)}")
    if reading.pair_column:
        say(f"Paired with: {reading.pair_column}")
    span = ""
    if rows.task == "regression":
        span = f", from {min(rows.labels):g} to {max(rows.labels):g}"
    say(f"Label: {', '.join(reading.label_columns)}{span}")
    for line in rows.reading.remarks:
        say(line)
    if counts:
        say()
        shown = [(label, f"{count:,}") for label, count in counts.items()][:MAX_CLASSES_SHOWN]
        more = [(f"and {len(counts) - len(shown):,} more", "")] * (len(counts) > len(shown))
        say_table(["Label", "Rows"], shown + more)
    say()
    first = list(zip(rows.rows, rows.inputs, rows.labels, strict=True))[:3]
    say_table(
        ["Row", "Text", "Label"], [(n, "\n".join(map(shorten, halves(x))), y) for n, x, y in first]
    )


def _one_or_all(columns: tuple[str, ...]) -> str | list[str]:
    return columns[0] if len(columns) == 1 else list(columns)
