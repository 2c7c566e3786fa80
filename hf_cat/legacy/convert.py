"""Put an original network, its word vectors and a tokenizer together in an encoder folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LinearRegression

from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_folder, check_output
from hf_cat.files.glove import read_glove
from hf_cat.legacy.originals import Network, read_gensen, read_infersent
from hf_cat.legacy.tokenization import UNKNOWN, Convention
from hf_cat.model.recurrent import RecurrentEncoder, RecurrentEncoderConfig

FREQUENT_WORDS = 100_000
INFERSENT = {1: Convention(), 2: Convention("<p>", "</p>", moses_negation=True)}
GENSEN = Convention(lower_case=True)

Vectors = dict[str, np.ndarray]


def convert_infersent(
    checkpoint: str | Path,
    word_vectors: str | Path,
    output: str | Path,
    *,
    version: int,
    texts: Iterable[str] = (),
    frequent: int = FREQUENT_WORDS,
) -> None:
    """Write an encoder that knows the `frequent` first words of `word_vectors`, and `texts`' own.

    Version 1 was trained on GloVe 840B, and version 2 on fastText's crawl-300d-2M.
    """
    if version not in INFERSENT:
        raise CatError(f"InferSent has versions 1 and 2, not {version}.")
    _check_is_free(output)
    convention = INFERSENT[version]
    network = read_infersent(Path(checkpoint))
    wanted = convention.words_in(texts) | {convention.start, convention.end}
    found, table = read_glove(str(word_vectors), wanted, frequent=frequent, size=network.word_size)
    if table.shape[1] != network.word_size:
        raise CatError(
            f"{checkpoint} reads vectors of {network.word_size} numbers, "
            f"but those in {word_vectors} have {table.shape[1]}."
        )
    vectors = dict(zip(found, table, strict=True))
    vectors.pop(UNKNOWN, None)  # here it stands for every word without a vector
    words = list(dict.fromkeys([*convention.special_tokens, *vectors]))
    _save(
        output,
        convention,
        words,
        [(network, _table(words, vectors, np.zeros(network.word_size)))],
        cell="lstm",
        pooling="max",
        fixed_words=True,
        skipped_token_ids=[index for index, word in enumerate(words) if word not in vectors],
    )


def convert_gensen(
    prefixes: Sequence[str | Path],
    output: str | Path,
    *,
    pooling: str = "last",
    word_vectors: str | Path | None = None,
    texts: Iterable[str] = (),
    frequent: int = FREQUENT_WORDS,
) -> None:
    """Write an encoder that joins the vectors of the models at `prefixes`, in that order.

    With `word_vectors`, the vocabulary grows by their `frequent` first words and `texts`' own.
    """
    if pooling not in ("last", "max"):
        raise CatError(f"GenSen pools by 'last' or 'max', not {pooling!r}.")
    if isinstance(prefixes, str | Path) or not prefixes:
        raise CatError("Give a list of one or more GenSen prefixes.")
    _check_is_free(output)
    models = [read_gensen(prefix) for prefix in prefixes]
    known = [word for _, vectors in models for word in vectors]
    if word_vectors is not None:
        wanted = GENSEN.words_in(texts).union(known)
        found, table = read_glove(str(word_vectors), wanted, frequent=frequent)
        general = dict(zip(found, table, strict=True))
        models = [(network, _expand(vectors, general)) for network, vectors in models]
        known += [word for word in general if word == word.lower()]  # no text reaches the others
    words = list(dict.fromkeys([*GENSEN.special_tokens, *known]))
    parts = [(network, _table(words, vectors, vectors[UNKNOWN])) for network, vectors in models]
    _save(output, GENSEN, words, parts, cell="gru", pooling=pooling, fixed_words=False)


def _expand(own: Vectors, general: Vectors) -> Vectors:
    """Add the general words, through a linear map fitted on the words that both have."""
    shared = [word for word in general if word in own]
    if not shared:
        raise CatError("The word vectors share no word with GenSen's vocabulary.")
    mapping = LinearRegression().fit(
        np.stack([general[word] for word in shared]), np.stack([own[word] for word in shared])
    )
    return dict(zip(general, mapping.predict(np.stack([*general.values()])), strict=True)) | own


def _table(words: list[str], vectors: Vectors, missing: np.ndarray) -> np.ndarray:
    return np.stack([vectors.get(word, missing) for word in words], dtype=np.float32)


def _check_is_free(output: str | Path) -> None:
    check_output(output, overwrite=True, folder=True)
    if any(Path(output).expanduser().glob("*")):
        raise CatError(f"{output} is in use. Give a new or empty folder.")


def _save(
    output: str | Path,
    convention: Convention,
    words: list[str],
    parts: list[tuple[Network, np.ndarray]],
    **settings: object,
) -> None:
    networks, tables = zip(*parts, strict=True)
    config = RecurrentEncoderConfig(
        vocab_size=len(words),
        word_sizes=[network.word_size for network in networks],
        state_sizes=[network.state_size for network in networks],
        depths=[network.depth for network in networks],
        eos_token_id=words.index(convention.end),
        **settings,
    )
    encoder = RecurrentEncoder(config)
    encoder.embeddings.load_state_dict({"weight": torch.from_numpy(np.hstack(tables))})
    try:
        for module, network in zip(encoder.networks, networks, strict=True):
            module.load_state_dict(network.weights)
    except RuntimeError as error:
        raise CatError(
            f"The checkpoint is not a bidirectional {config.cell.upper()}: "
            + " ".join(str(error).split())
        ) from error
    with atomic_folder(output) as draft:
        encoder.save_pretrained(draft)
        convention.tokenizer(words).save_pretrained(draft)
