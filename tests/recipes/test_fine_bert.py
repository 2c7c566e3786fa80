"""What the Fine BERT recipes do. That each one runs at toy size is tested with the runner."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from hf_cat import CatError, CatRegressor
from hf_cat.data.labelled import LabelledTexts, Splits
from hf_cat.data.public import PUBLIC
from hf_cat.features.branches import encode
from hf_cat.inference.tokenization import tokenize
from hf_cat.training.settings import Settings
from recipes.cells import Cells
from recipes.fine_bert import data, tables
from recipes.fine_bert.clusters import CLUSTERS, ClusterFeatures
from recipes.fine_bert.final import final_recipe
from recipes.fine_bert.iterations import fit
from recipes.fine_bert.scores import overall, scores_of
from recipes.fine_bert.systems import SYSTEMS
from recipes.recipe import ROOT, Recipe
from recipes.run import run

FOLDER = ROOT / "fine_bert"
HEADS = Recipe.read(FOLDER / "ablations" / "heads.yaml")


def rows(inputs, labels, task="regression"):
    return LabelledTexts(list(inputs), list(labels), task, list(range(1, len(inputs) + 1)))


def fitted(encoder, name, tasks=("sst5",), **changes):
    splits = [data.task_splits(HEADS.as_toy(encoder), task) for task in tasks]
    chosen = SYSTEMS[name].settings | {"encoder": encoder, "epochs": 2, "batch_size": 8} | changes
    return fit(SYSTEMS[name], splits, Settings(**chosen)), splits


def test_overall_gives_the_figures_that_the_report_prints():
    reported = [*tables.FINAL.values(), *(scores for _, scores in tables.ITERATIONS.values())]
    printed = [scores for scores in reported if "overall" in scores]
    assert len(printed) == 7
    assert list(map(overall, printed)) == pytest.approx([x["overall"] for x in printed], abs=6e-4)


def test_every_system_is_in_a_recipe_and_the_recipes_share_their_cells():
    recipes = [Recipe.read(path) for path in (FOLDER / "ablations").glob("*.yaml")]
    assert {name for recipe in recipes for name in recipe.methods} == set(SYSTEMS)
    assert all((r.results, r.settings) == (HEADS.results, HEADS.settings) for r in recipes)
    seeds = [cell.settings for cell in Recipe.read(FOLDER / "best_of_seeds.yaml").each_cell()]
    for task in data.TASKS:
        assert next(iter(final_recipe(task).each_cell())).settings in seeds


@pytest.mark.parametrize("path", ["sst5.yaml", "best_of_seeds.yaml", "ablations/sharing.yaml"])
@pytest.mark.parametrize("change", [{"encoder": "other"}, {"rows": 2000}, {"epochs": 3}])
def test_an_override_makes_other_cells(path, change):
    recipe = Recipe.read(FOLDER / path)
    before = [cell.settings for cell in recipe.each_cell()]
    after = [cell.settings for cell in recipe.overridden(change).each_cell()]
    assert len(after) == len(before) and not any(cell in before for cell in after)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": ["linear", "gru"]}, "no system called 'gru'"),
        ({"methods": ["extra-data"]}, "only for sst5 and stsb"),
        ({"data": ["sst5", "trec"]}, "trec is not a task"),
        ({"rows": "many"}, "rows must be"),
    ],
)
def test_a_bad_override_fails_before_the_first_cell(change, message):
    with pytest.raises(CatError, match=message):
        next(iter(HEADS.overridden(change).each_cell()))


def test_a_final_system_saves_an_ordinary_checkpoint_with_the_recorded_score(encoder, tmp_path):
    recipe = final_recipe("stsb").as_toy(encoder)
    run(recipe, tmp_path)  # a score that is saved already must not stand in for the checkpoint
    run(recipe.overridden({"output": str(tmp_path / "models")}), tmp_path)
    estimator = CatRegressor.from_pretrained(tmp_path / "models" / "stsb-frozen-0")
    config, test = estimator.model_.config, data.task_splits(recipe, "stsb").test
    assert (config.pooling, config.pair_features, config.dropout) == ("conv", ["difference"], 0.3)
    assert estimator.model_.cnn is None
    pearson = np.corrcoef(estimator.predict(test.inputs), test.labels)[0, 1]
    recorded = [cell["scores"]["stsb"]["test"] for cell in Cells(tmp_path / recipe.results)]
    assert recorded == pytest.approx([pearson, pearson], abs=1e-4)


def test_scales_are_mapped():
    assert data.on_task_scale("sick", rows("abc", [1, 3, 5])).labels == [0, 2.5, 5]
    grades = data.on_task_scale("mosei", rows("abcde", [-2, -0.67, 0.33, 1.67, 3]))
    assert grades.task == "classification"
    assert grades.labels == list(PUBLIC["sst5"].source.classes.values())


def test_extra_rows_share_no_text_with_a_scored_row():
    splits = Splits(
        rows([("own", "row")], [1]), rows([("A dog runs.", "b")], [2]), rows([("c", "It's d")], [3])
    )
    extra = [("a dog  runs", "x"), ("y", "its D!"), ("own", "z"), ("new", "pair")]
    both = data.with_extra(splits, rows(extra, [4, 5, 6, 7]), None)
    assert both.train.inputs == [("own", "row"), *extra[2:]] and both.train.labels == [1, 6, 7]
    assert (both.validation, both.test) == (splits.validation, splits.test)
    assert len(data.with_extra(splits, rows(extra, [4, 5, 6, 7]), 1).train) == 2


@pytest.mark.parametrize("task", list(data.EXTRA))
def test_the_real_extra_rows_fit_the_task(public_data, task):
    splits = data.task_splits(HEADS.overridden({"rows": 500}), task, extra=True)
    own, extra = splits.train.labels[:500], splits.train.labels[500:]
    assert len(extra) == 500
    assert set(extra) == set(own) if task == "sst5" else (min(extra), max(extra)) == (0, 5)


def test_every_split_is_stripped():
    pair = rows([("It's “Fine”, BERT!", "3.5 — $4")], [1])
    assert data.stripped(Splits(pair, pair, pair)) == Splits(
        *[replace(pair, inputs=[("its fine bert", "35 $4")])] * 3
    )


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
@pytest.mark.parametrize("kind", ["k-means", "spectral"])
def test_new_vectors_join_the_clusters_of_the_training_vectors(kind):
    generator = torch.Generator().manual_seed(0)
    blob = torch.arange(100) % CLUSTERS
    known, new = 10 * torch.eye(8)[blob] + 0.3 * torch.randn(2, 100, 8, generator=generator)
    features = ClusterFeatures(known, kind, rank=4, seed=0)
    approximation, indicators = features(new).split([8, CLUSTERS], dim=1)
    clusters = indicators.argmax(1)
    assert len(set(clusters[:CLUSTERS].tolist())) == CLUSTERS
    assert torch.equal(clusters, clusters[blob])
    assert torch.linalg.matrix_rank(approximation - known.mean(0), atol=1e-3) == 4
    assert (approximation - new).abs().mean() < 0.3
    torch.testing.assert_close(features(new[:1]), features(new)[:1])


def test_clusters_are_fitted_on_the_training_rows_alone(encoder):
    [(model, _)], [splits] = fitted(encoder, "spectral-low-rank")
    features = model.classifier[0]
    vectors = encode(model, list({*tokenize(splits.train.inputs, model.tokenizer, model.config)}))
    assert len(features.anchors) == len(vectors)
    torch.testing.assert_close(features.mean, vectors.mean(0).flatten())


def test_the_linear_head_learns(encoder):
    changes = {"pooling": "mean", "epochs": 40, "head_learning_rate": 0.05}
    [one], [splits] = fitted(encoder, "linear", **changes)
    assert scores_of(one, splits)["test"] > 0.7


def test_every_extra_layer_trains(encoder):
    slow, fast = (
        fitted(encoder, "bilstm-deep", head_learning_rate=rate)[0][0].model.classifier.linear
        for rate in (1e-12, 1e-3)
    )
    assert [layer.out_features for layer in fast[::2]] == [256, 64, 3]
    assert not any(map(torch.allclose, slow.parameters(), fast.parameters()))


def test_one_encoder_learns_from_every_task(encoder):
    slow, _ = fitted(encoder, "linear-tuned-shared", data.TASKS, learning_rate=1e-12, epochs=1)
    runs, _ = fitted(encoder, "linear-tuned-shared", data.TASKS, learning_rate=1e-3, epochs=1)
    assert len({id(one.model.encoder) for one in runs}) == 1
    for before, after in zip(slow, runs, strict=True):
        for name in ("classifier.linear.weight", "encoder.embeddings.word_embeddings.weight"):
            assert not torch.allclose(*(one.model.get_parameter(name) for one in (before, after)))


def saved(folder, recipe, scores):
    """Save the recipe's cells with these (validation, test) scores instead of measured ones."""
    cells = Cells(folder / recipe.results)
    for cell, (validation, test) in zip(recipe.each_cell(), scores, strict=True):
        [task] = cell.settings["data"]
        cells.add(cell.settings, scores={task: {"validation": validation, "test": test}})


def test_the_best_seed_is_chosen_on_validation(tmp_path):
    assert tables.final_systems(tmp_path) == []
    recipe = Recipe.read(FOLDER / "best_of_seeds.yaml").overridden({"seeds": 2, "rows": 2000})
    scores = [(0.5, 0.4), (0.4, 0.6), (0.7, 0.9), (0.8, 0.7), (0.6, 0.4), (0.2, 0.8)]
    saved(tmp_path, recipe, scores)
    table, caveat = tables.final_systems(tmp_path)
    assert "| SST-5 | bert-base-uncased, 2,000 rows | 2 | 50.0 | 54.4 | 40.0 | 51.7 | 50.0" in table
    assert "| 70.0 | 74.3 | 60.0 | 72.8 |" in table
    assert "not the report's split" in caveat


def test_iterations_stand_beside_the_report_and_set_ups_never_mix(tmp_path):
    conv = HEADS.overridden({"methods": ["conv"]})
    saved(tmp_path, conv, [(0.5, 0.4), (0.8, 0.7), (0.6, 0.4)])
    saved(tmp_path, conv.overridden({"data": ["stsb"], "epochs": 3}), [(0.1, 0.2)])
    _, full, set_up, short, caveat = tables.iterations(tmp_path)
    assert "| conv | 10 | 1 | 50.0 / 40.0 (49.4) |" in full and "| 70.0 / 60.0 (72.5) |" in full
    assert "epochs=3" in set_up and "| – (82.1) | 10.0 / 20.0 (71.7) |" in short
    assert "not the report's split" in caveat
