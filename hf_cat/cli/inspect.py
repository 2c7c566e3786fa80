from hf_cat.api.from_data import describe
from hf_cat.api.options import Option, parse_options
from hf_cat.cli import flags
from hf_cat.cli.printing import say, say_json, say_table, shorten_input
from hf_cat.data.collection import Sources, read_collection
from hf_cat.data.named_classes import read_classes

MAX_CLASSES_SHOWN = 30


@flags.including(flags.reading)
def inspect(
    data: flags.SeveralData,
    labels: flags.Labels = None,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Show how files are read, without loading a model."""
    how, classes = parse_options(options)[0], read_classes(labels)
    splits = read_collection(Sources(data), how, classes, require_labels=False).splits
    rows, reading = splits.train, splits.train.reading
    counts = {one.name: 0 for one in classes} | rows.class_counts
    others = {name: len(part) for name in ("validation", "test") if (part := getattr(splits, name))}
    if as_json:
        say_json(
            {
                "rows": len(rows),
                "unlabelled": reading.unlabelled,
                "task": rows.task if rows else options["task"],
                "text_column": reading.text_column,
                "pair_column": reading.pair_column,
                "label_column": reading.label_column,
                "labels": {str(label): count for label, count in counts.items()},
                "dropped": reading.dropped,
                "other_splits": others,
                "notes": reading.notes,
            }
        )
        return

    if reading.unlabelled:
        others["unlabelled"] = reading.unlabelled
    summary = describe(rows) if rows else "No labelled rows"
    say(summary + "".join(f", and {count:,} {name} rows" for name, count in others.items()))
    say(f"Text: {' + '.join(reading.text_columns)}")
    if reading.pair_column:
        say(f"Paired with: {reading.pair_column}")
    span = ""
    if rows and rows.task == "regression":
        span = f", from {min(rows.labels):g} to {max(rows.labels):g}"
    say(f"Label: {', '.join(reading.label_columns) or 'no column'}{span}")
    if by_model := sum(label.is_model_labelled for label in rows.provenance):
        say(f"Model-labelled rows: {by_model:,}.")
    for line in reading.remarks:
        say(line)
    if counts:
        say()
        shown = [(label, f"{count:,}") for label, count in counts.items()][:MAX_CLASSES_SHOWN]
        if len(counts) > len(shown):
            shown.append((f"and {len(counts) - len(shown):,} more", ""))
        say_table(["Label", "Rows"], shown)
    say()
    labelled = zip(map(str, rows.rows), rows.inputs, rows.labels, strict=True)
    first = [*labelled][:3] or [(str(row.number), row.input, "") for row in splits.rows[:3]]
    say_table(["Row", "Text", "Label"], [(n, shorten_input(x), y) for n, x, y in first])
