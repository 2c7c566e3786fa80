import gzip
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from hf_cat.errors import CatError
from hf_cat.files import glove
from hf_cat.files.glove import read_glove

TEXT = "the 1 2\n. 3 4\ncat 5 6\n. . . 7 8\n1\u00a01/2 9 10\n\u0085 11 12\ncafé -1e-2 0.5\n"


def write(folder, content):
    path = folder / "vectors"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def write_zip(folder, members):
    with zipfile.ZipFile(folder / "vectors.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return str(folder / "vectors.zip")


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        gzip.compress(TEXT.encode()),
        "7 2\n" + TEXT.replace("\n", " \n"),
        "\ufeff" + TEXT.replace("\n", "\r\n\r\n"),
        TEXT.replace(" ", "\t"),
        TEXT + "cat 0 0",
    ],
    ids=["text", "gzip", "fasttext", "windows", "tabs", "repeated word"],
)
def test_keeps_frequent_and_wanted_words_in_file_order(tmp_path, content):
    words, vectors = read_glove(write(tmp_path, content), ["café", "dog", "cat"], frequent=1)
    assert words == ["the", "cat", "café"]
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [[1, 2], [5, 6], [-0.01, 0.5]])


@pytest.mark.parametrize(
    ("word", "first"), [(".", 3), (". . .", 7), ("1\u00a01/2", 9), ("\x85", 11)]
)
def test_words_may_contain_white_space(tmp_path, word, first):
    words, vectors = read_glove(write(tmp_path, TEXT), [word], frequent=0)
    assert (words, vectors.tolist()) == ([word], [[first, first + 1]])


def test_no_match_still_gives_the_width(tmp_path):
    assert read_glove(write(tmp_path, TEXT), ["dog"], frequent=0)[1].shape == (0, 2)


def test_a_zip_of_one_file_needs_no_size(tmp_path):
    source = write_zip(tmp_path, {"crawl.vec": TEXT, "__MACOSX/._crawl.vec": "junk"})
    assert read_glove(source, [], frequent=2)[0] == ["the", "."]


def test_size_picks_among_several_files(tmp_path):
    source = write_zip(tmp_path, {"g.12d.txt": "a" + " 1" * 12, "g.2d.txt": TEXT})
    assert read_glove(source, [], frequent=1, size=2)[0] == ["the"]
    for size in (None, 3):
        with pytest.raises(CatError, match=r"g\.12d\.txt, g\.2d\.txt"):
            read_glove(source, [], frequent=1, size=size)


def test_a_name_picks_its_file_from_the_hub_archive(tmp_path, monkeypatch):
    archive = write_zip(tmp_path, {f"glove.6B.{n}d.txt": "a" + " 1" * n for n in (50, 300)})
    hub = {("stanfordnlp/glove", "glove.6B.zip"): archive}
    monkeypatch.setattr(glove, "hf_hub_download", lambda *file: hub[file])
    assert read_glove("glove.6B.50d", ["a"], frequent=0, size=300)[1].shape == (1, 50)


def test_an_unreachable_hub_is_explained(monkeypatch):
    def offline(*file):
        raise LocalEntryNotFoundError("offline")

    monkeypatch.setattr(glove, "hf_hub_download", offline)
    with pytest.raises(CatError, match=r"Cannot download glove\.840B\.300d\.zip"):
        read_glove("glove.840B.300d", [], frequent=1)


def test_an_unknown_source_lists_the_names():
    with pytest.raises(CatError, match=r"glove\.6B\.300d"):
        read_glove("glove.7B", [], frequent=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ("text,label\nfine,1\n", "Line 1 "),
        ("a 0,1 0,2\n", "Line 1 "),
        ("a 1 2\nb 1\n", "Line 2 .* 2 finite numbers"),
        ("a 1 2\nb 1 2 3\n", "Line 2 "),
        ("a 1 2\nb 1 x\n", "Line 2 "),
        ("a 1 2\nb 1 nan\n", "Line 2 "),
        ("2 3\na 1 2\n", "Line 2 .* 3 finite numbers"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-12], "Cannot read"),
        (b"PK\x03\x04 cut short", "Cannot read"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    with pytest.raises(CatError, match=message):
        read_glove(write(tmp_path, content), [], frequent=100)


def test_real_glove_vectors():
    path = Path(os.environ.get("HF_CAT_DATA", ""), "glove", "glove.6B.50d.subset.txt.gz")
    if not path.is_file():
        pytest.skip("HF_CAT_DATA has no GloVe sample")
    words, vectors = read_glove(str(path), ["good"], frequent=2)
    assert (words, vectors.shape) == (["the", ",", "good"], (3, 50))
    np.testing.assert_allclose(vectors[0, :2], [0.418, 0.24968])


def test_a_zip_of_several_sizes_gives_300_by_default(tmp_path):
    source = write_zip(tmp_path, {f"glove.6B.{n}d.txt": "a" + " 1" * n for n in (50, 300)})
    assert read_glove(source, ["a"], frequent=1)[1].shape == (1, 300)
