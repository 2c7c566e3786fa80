"""Write public data sets to a folder for HF_CAT_DATA, which the peers can read too."""

import argparse
from pathlib import Path

from hf_cat.data.public import PUBLIC, load_public
from hf_cat.files.write import write_rows
from recipes.benchmark.samples import DATA_SETS

DOWNLOADED = [name for name in DATA_SETS if name in PUBLIC]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", choices=PUBLIC, default=DOWNLOADED)
    asked = parser.parse_args(arguments)
    for name in asked.data:
        splits = load_public(name)
        for split in PUBLIC[name].rows:
            part = getattr(splits, "train" if split == "all" else split)
            rows = ({"text": x, "label": y} for x, y in zip(part.inputs, part.labels, strict=True))
            write_rows(asked.folder / name / f"{split}.jsonl", ["text", "label"], rows)


if __name__ == "__main__":
    main()
