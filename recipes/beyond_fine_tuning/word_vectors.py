from pathlib import Path

from hf_cat.data.labelled import Splits
from hf_cat.files.glove import read_glove
from hf_cat.training.building import FREQUENT_GLOVE_WORDS, wanted_words


def excerpt(source: str, splits: Splits, folder: Path) -> str:
    """A file with all that training on these rows takes from `source`, which is slow to read."""
    if source in ("encoder", "random"):
        return source
    words, vectors = read_glove(
        source, wanted_words(splits.train.texts), frequent=FREQUENT_GLOVE_WORDS
    )
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True))
    path = folder / "word_vectors.txt"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return str(path)
