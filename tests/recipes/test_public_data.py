import json
import os
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from huggingface_hub import constants

from hf_cat.data import public
from hf_cat.data.public import PUBLIC, load_public
from hf_cat.data.public import sources as public_sources
from hf_cat.data.public.sampling import Sampling
from hf_cat.errors import CatError
from recipes import prepare_data

DATA = os.environ.get("HF_CAT_DATA")


@pytest.fixture(autouse=True)
def publish(tmp_path, monkeypatch):
    """Stand a loopback server in for the sources, and give a function that puts files on it."""
    site = tmp_path / "site"
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for address in ("BASE_URL", "ARCHIVE_URL"):
        monkeypatch.setattr(public_sources, address, f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_CAT_DATA", raising=False)

    def put(name, content, rows=None, *, is_pinned=True):
        """`content` is that of every file, or a dict of each by its path in the repository."""
        data, source = PUBLIC[name], PUBLIC[name].source
        if isinstance(content, bytes):
            content = {f"{source.folder}/{file}": content for file in source.files}
        for path, own in content.items():
            file = site / source.repository / source.commit / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(own)
        archive = site / source.repository / "tar.gz" / source.commit
        archive.parent.mkdir(exist_ok=True)
        with tarfile.open(archive, "w:gz") as packed:
            packed.add(site / source.repository / source.commit, "top")
        if rows:
            data = replace(data, rows=dict.fromkeys(data.rows, rows))
        if is_pinned:
            data = replace(data, sha256=public.checksum(public._download(data)))
        monkeypatch.setitem(PUBLIC, name, data)

    yield put
    server.shutdown()
    server.server_close()


def shared_folder(name):
    if not DATA or not Path(DATA, name).is_dir():
        pytest.skip(f"HF_CAT_DATA has no {name} folder")
    return Path(DATA, name)


MOSEI = b"video_id,clip_id,text,label,annotation,mode,label_by\n" + b"".join(
    b'v,1,"Well, no",-0.6666666865,Negative,%s,0\n' % mode for mode in (b"train", b"valid", b"test")
)
ORIGINALS = {
    "imdb": (
        b'"Dull\xc2\x85 very  \t0\nFine\t1\n',
        [('"Dull\x85 very', "negative"), ("Fine", "positive")],
    ),
    "mr": (b"clich\xe9 \x85 . \n", [("cliché … .", "negative"), ("cliché … .", "positive")]),
    "cr": (b"ok\n\n", [("ok", "negative"), ("", "negative"), ("ok", "positive"), ("", "positive")]),
    "trec": (b"NUM:dist How far is it ?\n", [("How far is it ?", "numeric")]),
    "sst5": (b"__label__1\tAwful .\n", [("Awful .", "very negative")]),
    "stsb": (b'news\th\t2016\t01\t2.500\t"A\tB\tcredit\tcredit\n', [(('"A', "B"), 2.5)]),
    "sick": (b"id\ta\tb\tscore\tj\r\n4\tA \tB\t3.6\tNEUTRAL\r\n", [(("A", "B"), 3.6)]),
    "mrpc": (b'\xef\xbb\xbfQ\t1\t2\ta\tb\n1\t7\t8\t" A\tB\n', [(('" A', "B"), "paraphrase")]),
    "mosei": (MOSEI, [("Well, no", "negative")]),
    "banking77": (b'text,category\r\n"\nLost,\nhelp",lost\r\n', [("Lost,\nhelp", "lost")]),
}


@pytest.mark.parametrize("name", ORIGINALS)
def test_downloads_and_normalises_each_layout(publish, name):
    content, expected = ORIGINALS[name]
    publish(name, content, rows=len(expected))
    train = load_public(name).train
    assert list(zip(train.inputs, train.labels, strict=True)) == expected


POST = "word " * 250
CLINC = {x: [[x, "oos" if "oos" in x else "timer"]] for x in ("train", "val", "test", "oos_train")}
SAMPLED = {
    "ag_news": (b'"3","Up ","Shares rose"\n"2","Won","A cup"\n', ("Won A cup", "sports")),
    "clinc150": (json.dumps(CLINC | {"oos_val": [], "oos_test": []}).encode(), ("train", "timer")),
    "sib200_ja": (
        {
            f"data/annotated/jpn_Jpan/{x}.tsv": f"category\ttext\nair/sea\t{y}\n".encode()
            for x, y in {"train": "星", "dev": "星", "test": "月"}.items()
        },
        ("星", "air and sea"),
    ),
    "nlupp_banking": (
        {
            f"nlupp/data/banking/fold{i}.json": b'[{"text": "%d", "intents": ["pin", "new"]}]'
            % (i > 14)
            for i in range(20)
        },
        ("0", ["new", "pin"]),
    ),
    "github_issues": (
        {
            f"data/issues_{x}.csv": b'label,title,body\nbug,%s ,"a\r\nb"\n' % x.encode()
            for x in ("train", "test")
        },
        ("train\n\na\nb", "bug"),
    ),
    "newsgroups_long": (
        {
            f"20news-bydate/20news-bydate-{x}/rec.autos/{number}": text.encode()
            for x in ("train", "test")
            for number, text in enumerate(
                ["From: a\n\nShort", f"From: a\n\nB wrote:\n > no\n{POST}{x}\n-- \nA"]
            )
        },
        (f"{POST}train", "cars"),
    ),
    "tweet_emotion_llm": (
        {
            "raw_data/emotion/test_text.txt": b"grr \nyay \n",
            "raw_data/emotion/test_labels.txt": b"0\n1\n",
            "gpt-4_predictions/zero_shot/emotion.txt": b"0\n2\n",
        },
        ("yay", "optimism"),
    ),
    "banking77_llm": (
        {
            "data/raw/banking77/test.csv": b"text,label,gpt-label\nLost,0,0\n",
            "data/processed/banking77/dev.csv": b"text,label,gpt-label\nGone,0,1\n",
            "data/processed/banking77/train.csv": b"label_name,label\nlost,0\nstolen,1\n",
        },
        ("Gone", "stolen"),
    ),
}


@pytest.mark.parametrize("name", SAMPLED)
def test_the_command_prepares_each_sampled_layout(publish, name, tmp_path, monkeypatch):
    content, expected = SAMPLED[name]
    publish(name, content, rows=1)
    prepare_data.main(tmp_path / "data", [name])
    monkeypatch.setenv("HF_CAT_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    train = load_public(name, label=list(PUBLIC[name].labels)[-1]).train
    assert (*train.inputs, *train.labels) == expected


def test_a_sample_has_no_repeat_conflict_or_contact_detail():
    train = ["kept", "KEPT ", "both", "v1.2023092502", "a@b.example", "call 555-123-4567", "odd"]
    splits = {
        "train": [{"text": text, "label": "a"} for text in train],
        "test": [{"text": "both", "label": "a"}, {"text": "odd", "label": "b"}],
    }
    found = Sampling()(splits, {"train": 9, "test": 9})
    assert sorted(row["text"] for row in found["train"]) == ["kept", "v1.2023092502"]
    assert [row["text"] for row in found["test"]] == ["both"]


def test_other_rows_than_the_pinned_ones_are_refused(publish):
    publish("yelp", b"Good\t1\n" * 1000, is_pinned=False)
    with pytest.raises(CatError, match="checksum"):
        load_public("yelp")


def test_mosei_can_be_a_regression(publish):
    publish("mosei", MOSEI, rows=1)
    test = load_public("mosei", label="score").test
    assert (test.task, test.labels) == ("regression", [-0.6667])


def test_quora_is_unquoted_and_cut_into_fixed_splits(publish):
    lines = ["\tid\tsentence1\tsentence2\tis_duplicate", "0\tx\tbroken\t\t", "0\tx\tbroken"]
    lines += [f'0\tx\t{n}\t"""Say """"hi""""?"""\t{n % 2}.0' for n in range(20212)]
    publish("quora", "\n".join(lines).encode())
    test = load_public("quora").test
    assert test.inputs[0] == ("1608", 'Say "hi"?')
    assert test.labels == [("not duplicate", "duplicate")[int(n) % 2] for n, _ in test.inputs]


def test_a_second_load_comes_from_the_cache(publish):
    publish("yelp", b"Good\t1\n", rows=1)
    first = load_public("yelp")
    publish("yelp", b"Changed\t0\n", is_pinned=False)
    assert load_public("yelp") == first


def test_a_short_download_is_refused_and_not_cached(publish):
    publish("yelp", b"Good\t1\n" * 999)
    with pytest.raises(CatError, match=r"1000.*999"):
        load_public("yelp")
    publish("yelp", b"Good\t1\n" * 1000)
    assert len(load_public("yelp").train) == 1000


def test_failed_downloads_are_explained(publish, monkeypatch):
    with pytest.raises(CatError, match=r"Cannot download .*404.*HF_CAT_DATA"):
        load_public("yelp")
    publish("yelp", b"<html>Sign in to this network</html>", is_pinned=False)
    with pytest.raises(CatError, match="does not hold the expected data"):
        load_public("yelp")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(CatError, match="HF_HUB_OFFLINE"):
        load_public("yelp")


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"text": "a", "label": "b"}', "should have the rows"), ("{", "Cannot read"), ("{}", "text")],
)
def test_a_local_copy_wins_and_is_checked(publish, tmp_path, monkeypatch, content, message):
    publish("yelp", b"Good\t1\n" * 1000)
    monkeypatch.setenv("HF_CAT_DATA", str(tmp_path))
    assert len(load_public("yelp").train) == 1000
    (tmp_path / "yelp").mkdir()
    (tmp_path / "yelp" / "all.jsonl").write_text(content)
    with pytest.raises(CatError, match=message):
        load_public("yelp")


def test_unknown_names_list_the_choices():
    with pytest.raises(CatError, match="banking77"):
        load_public("banking")
    with pytest.raises(CatError, match="no label 'score'"):
        load_public("yelp", label="score")


@pytest.mark.parametrize("name", PUBLIC)
def test_real_data_loads(name, monkeypatch):
    monkeypatch.setenv("HF_CAT_DATA", str(shared_folder(name).parent))
    splits = load_public(name)
    assert splits.train.has_pairs == (name in {"stsb", "sick", "quora", "mrpc"})
    assert (splits.train.task == "regression") == (name in {"stsb", "sick"})
    assert (splits.test is None) == ("all" in PUBLIC[name].rows)


@pytest.mark.parametrize("name", ["amazon", "imdb", "yelp"])
def test_real_originals_give_the_local_rows(publish, name, monkeypatch):
    (file,) = PUBLIC[name].source.files
    publish(name, (shared_folder("raw") / file).read_bytes(), is_pinned=False)
    downloaded = load_public(name)
    monkeypatch.setenv("HF_CAT_DATA", str(shared_folder(name).parent))
    assert load_public(name) == downloaded
