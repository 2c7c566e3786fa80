import re
from pathlib import Path

import pytest
import yaml
from huggingface_hub import ModelCard

from hf_cat import CatError
from hf_cat.data.labelled import Splits
from hf_cat.data.public import PUBLIC
from hf_cat.data.splitting import hold_out
from hf_cat.estimation.scored import score
from hf_cat.hub.loading import load_predictor
from hf_cat.training.settings import Settings
from recipes import publish
from recipes.tiny import toy_rows

CONFIGS = Path(__file__).parents[2] / "hub_configs"


def test_each_data_set_of_the_papers_has_a_config_that_heeds_its_terms():
    configs = {path.stem: publish.HubConfig.read(path) for path in CONFIGS.glob("*.yaml")}
    assert " ".join(sorted(configs)) == "amazon imdb mpqa mr quora sst5 stsb subj trec yelp"
    for name, config in configs.items():
        terms = PUBLIC[name].terms
        assert (config.data, config.name) == (name, f"hf-cat-{name}")
        assert ("non-commercial" in config.tags) == ("non-commercial" in terms)
        assert (config.license == "unknown") == terms.startswith("not stated")


def test_one_command_trains_scores_and_pushes(hub, encoder, tmp_path, monkeypatch):
    values = yaml.safe_load((CONFIGS / "quora.yaml").read_text())
    values["settings"] |= {"encoder": encoder, "word_size": 16}
    values["methods"] = ["frozen"]
    (tmp_path / "toy.yaml").write_text(yaml.safe_dump(values))
    rows = toy_rows(60, pairs=True)
    monkeypatch.setattr(publish, "load_public", lambda name: Splits(rows))

    arguments = [tmp_path / "toy.yaml", "--cards", tmp_path, "--outputs", tmp_path]
    publish.app(list(map(str, arguments)), standalone_mode=False)
    assert not hub.repos
    publish.app([*map(str, arguments), "--push"], standalone_mode=False)

    card, repo = ModelCard.load(tmp_path / "hf-cat-quora.md"), hub.repos["me/hf-cat-quora"]
    assert repo.private
    assert repo.files["README.md"] == (tmp_path / "hf-cat-quora.md").read_bytes()
    assert card.data.license_name == "quora-terms-non-commercial"
    assert "Iyer, Dandekar and Csernai" in card.text
    assert "| training rows | 48 |" in card.text
    tested = score(load_predictor(tmp_path / "hf-cat-quora"), hold_out(rows, 0.2, 0)[1])
    results = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert results == pytest.approx(tested.metrics, abs=1e-4)


@pytest.mark.parametrize("methods", [["probe", "frozen"], ["frozen", "probe"]])
def test_cross_validation_chooses_the_method(methods, encoder, capsys):
    config = publish.HubConfig("toy", "mr", methods, Settings(encoder=encoder), "mit")
    model = publish.train_and_test(config, Splits(toy_rows(120)))
    errors = dict(re.findall(r"error of (\w+) .* is ([\d.]+)\.", capsys.readouterr().out))
    assert list(errors) == methods
    assert errors["probe"] != errors["frozen"]
    assert model.config.training_summary["method"] == min(errors, key=lambda x: float(errors[x]))


def test_methods_are_compared_only_on_the_same_rows(encoder):
    settings = Settings(encoder=encoder, epochs=1)
    config = publish.HubConfig("toy", "mr", ["probe", "finetune"], settings, "mit")
    with pytest.raises(CatError, match="finetune does not score every row"):
        publish.train_and_test(config, Splits(toy_rows(60)))


ALL_BUT_METHODS = "name: x\ndata: mr\nlicense: mit\nmethods: "


@pytest.mark.parametrize(
    "text",
    ["", "name: [", "name: x\ncolour: red", *(ALL_BUT_METHODS + x for x in ("[]", "[quick]"))],
)
def test_a_bad_config_is_refused(text, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(CatError, match="Cannot read the hub config"):
        publish.HubConfig.read(tmp_path / "bad.yaml")
