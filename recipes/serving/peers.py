"""The peers, on the files that the accuracy recipe wrote."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from recipes.benchmark.peers import MAX_LENGTH, MODEL2VEC_FIT, distilled
from recipes.samples import columns, encoder_for
from recipes.serving import files

TIMED_ON = {"model2vec": "many", "tfidf": "some", "setfit": "few"}


def model2vec(texts: list[str], labels: list[str], encoder: str, seed: int) -> Any:
    """Its own trainer, on vectors distilled from the same encoder, exported as its docs advise."""
    from model2vec.train import StaticModelForClassification

    cut = len(texts) // 10  # its own split is stratified, which a class of one row would break
    held = [row for row in zip(texts[:cut], labels, strict=False) if row[1] in labels[cut:]]
    validation = dict(zip(("X_val", "y_val"), columns(held), strict=True))
    model = StaticModelForClassification.from_static_model(model=distilled(encoder))
    model.fit(texts[cut:], labels[cut:], random_seed=seed, **validation, **MODEL2VEC_FIT)
    return model.to_pipeline()


def tfidf(texts: list[str], labels: list[str]) -> Any:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return make_pipeline(make_union(words, characters), LinearSVC(C=0.5)).fit(texts, labels)


def accuracy(data: str, seed: int, encoder: str | None) -> dict[str, Any]:
    folder, found = files.folder_of(data, seed), {}
    texts, labels = columns(files.read(folder / "test.csv"))
    static = partial(model2vec, encoder=encoder_for(data, encoder), seed=seed)
    peers: dict[str, Any] = {"model2vec": static, "tfidf": tfidf}
    for name, peer in peers.items():
        for rows in ("labels", "taught"):
            model = peer(*columns(files.read(folder / f"{rows}.csv")))
            found[f"{name} {rows}"] = np.mean(model.predict(texts) == np.array(labels))
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
    return {"accuracy": found}


def rates(data: str, seed: int, encoder: str | None) -> dict[str, Any]:
    from setfit import SetFitModel

    folder = files.folder_of(data, seed)
    # Tuning its encoder would not change its speed.
    setfit = SetFitModel.from_pretrained(encoder_for(data, encoder))
    setfit.model_body.max_seq_length = MAX_LENGTH
    texts, labels = columns(files.read(folder / "labels.csv")[:32])
    setfit.fit(texts, labels, num_epochs=1)

    def ready(name: str, size: str) -> Callable[[], int]:
        model = (
            setfit if name == "setfit" else pickle.loads((folder / f"{name}.pickle").read_bytes())
        )
        model.predict(texts[:4])

        def work() -> int:
            rows, _ = columns(files.read(folder / f"{size}.csv"))
            files.write(folder / "answers.csv", zip(rows, model.predict(rows), strict=True))
            return len(rows)

        return work

    timed = {
        name: files.rows_a_second(partial(ready, name, size)) for name, size in TIMED_ON.items()
    }
    return {"rows_a_second": timed}
