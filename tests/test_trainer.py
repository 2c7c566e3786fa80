"""`CatTrainer` as someone who knows `Trainer` would use it."""

import json

import datasets
import numpy as np
import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModel, TrainerCallback, TrainingArguments, pipeline

from hf_cat import BertWithDomainCNN, CatClassifier, CatError, CatTrainer, CatTrainingArguments
from hf_cat.data.labelled import halves
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.metrics.scored import HEADLINE
from recipes.tiny import TOPICS, toy_rows

TEXTS = toy_rows(12, seed=2).inputs
NO_CNN = {"filter_sizes": []}  # quicker, where the CNN is beside the point


def dataset(count=48, task="classification", seed=0, pairs=False):
    data = toy_rows(count, task, pairs=pairs, seed=seed)
    texts = zip(("text", "text_pair"), zip(*map(halves, data.inputs), strict=True), strict=False)
    return datasets.Dataset.from_dict({k: list(v) for k, v in texts} | {"label": data.labels})


@pytest.fixture
def new_model(encoders):
    def build(rows=None, family="bert", **options):
        rows = dataset() if rows is None else rows
        pairs = "text_pair" in rows.column_names
        texts = zip(rows["text"], rows["text_pair"], strict=True) if pairs else rows["text"]
        small = {"word_size": 8, "num_filters": 8, "filter_sizes": [3]}
        options = {"labels": rows["label"]} | small | options
        return BertWithDomainCNN.from_encoder(encoders(family), texts, **options)

    return build


@pytest.fixture
def arguments(tmp_path):
    def build(mode="joint", **options):
        quiet = {"save_strategy": "no", "disable_tqdm": True}
        quiet |= {"num_train_epochs": 2} if mode == "joint" else {}
        return CatTrainingArguments(str(tmp_path / "run"), mode=mode, **quiet | options)

    return build


def weights(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


def assert_same_weights(first, second, atol=0.0):
    torch.testing.assert_close(first, second, atol=atol, rtol=0)


class Recorder(TrainerCallback):
    """Keeps the weights at each evaluation, and what a logging integration would be told."""

    def __init__(self):
        self.events, self.logs, self.weights = [], [], []

    def on_train_begin(self, args, state, control, **_):
        self.events.append("begin")

    def on_log(self, args, state, control, logs, **_):
        self.logs.append(json.loads(json.dumps(logs)))

    def on_evaluate(self, args, state, control, model, **_):
        self.events.append("evaluate")
        self.weights.append(weights(model))

    def on_train_end(self, args, state, control, **_):
        self.events.append("end")


@pytest.mark.parametrize("mode", ["frozen", "joint"])
@pytest.mark.parametrize(
    ("task", "pairs"),
    [
        ("classification", False),
        ("multi_label", False),
        ("regression", False),
        ("regression", True),
    ],
)
def test_trains_evaluates_predicts_and_saves(new_model, arguments, tmp_path, mode, task, pairs):
    rows, test = dataset(90, task, pairs=pairs), dataset(60, task, seed=1, pairs=pairs)
    model = new_model(rows, **{"problem_type": "regression"} if task == "regression" else {})
    before = weights(model.encoder)
    trainer = CatTrainer(model, arguments(mode), train_dataset=rows)
    trainer.train()

    unchanged = all(torch.equal(before[name], t) for name, t in weights(model.encoder).items())
    assert unchanged == (mode == "frozen")
    score = trainer.evaluate(test)[f"eval_{HEADLINE[task]}"]
    assert score > (0.5 if pairs else 0.8)
    predicted = trainer.predict(test)
    assert predicted.metrics[f"test_{HEADLINE[task]}"] == pytest.approx(score)

    trainer.save_model(tmp_path / "saved")
    saved = AutoModel.from_pretrained(tmp_path / "saved")
    texts = [list(test[name]) for name in ("text", "text_pair") if name in test.column_names]
    logits = saved(**model.tokenizer(*texts, padding=True, return_tensors="pt")).logits.detach()
    unlabelled = trainer.predict(test.remove_columns("label"))
    for in_order in (predicted, unlabelled):
        np.testing.assert_allclose(in_order.predictions, logits, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("form", ["tokenized", "right", "left", "list of tensors"])
def test_a_tokenized_data_set_gives_the_same_model(new_model, arguments, form):
    raw = CatTrainer(new_model(**NO_CNN), arguments("frozen"), train_dataset=dataset())
    raw.train()
    model = new_model(**NO_CNN)
    padding = {"padding": True, "padding_side": form} if form in ("left", "right") else {}
    rows = dataset().class_encode_column("label")
    rows = rows.map(lambda batch: model.tokenizer(batch["text"], **padding), batched=True)
    if form == "list of tensors":
        rows = list(rows.remove_columns("text").with_format("torch"))
    trainer = CatTrainer(model, arguments("frozen"), train_dataset=rows)
    trainer.train()
    assert_same_weights(weights(model), weights(raw.model))
    assert trainer.evaluate(rows)["eval_accuracy"] > 0.9


def test_a_class_label_keeps_its_names_and_order(new_model, arguments, tmp_path):
    names = ["weather", "food", "sport"]
    rows = dataset().map(lambda row: {"id": names.index(row["label"])}, remove_columns="label")
    rows = rows.rename_column("id", "label").cast_column("label", datasets.ClassLabel(names=names))
    for labels, order in [(rows["label"], names), (TOPICS, sorted(names))]:
        trainer = CatTrainer(
            new_model(labels=labels, **NO_CNN), arguments("frozen"), train_dataset=rows
        )
        trainer.train()
        trainer.save_model(tmp_path / "saved")
        assert CatClassifier.from_pretrained(tmp_path / "saved").classes_.tolist() == order
        classify = pipeline("text-classification", str(tmp_path / "saved"))
        assert [
            answer["label"] for answer in classify(["a storm rain", "the pizza soup"])
        ] == names[:2]


@pytest.mark.parametrize(("mode", "evaluations"), [("frozen", 1), ("joint", 2)])
def test_callbacks_loggers_and_metrics(new_model, arguments, monkeypatch, mode, evaluations):
    integrations = "transformers.integrations.integration_utils.INTEGRATION_TO_CALLBACK"
    monkeypatch.setattr(integrations, {"recorder": Recorder})
    own = Recorder()
    trainer = CatTrainer(
        new_model(**NO_CNN),
        arguments(mode, report_to="recorder"),
        train_dataset=dataset(),
        eval_dataset=dataset(21, seed=1),
        compute_metrics=lambda result: {"rows": len(result.predictions)},
        callbacks=[own],
    )
    output = trainer.train()
    logger = trainer.pop_callback(Recorder)
    assert logger is not own
    assert own.events == logger.events == ["begin", *["evaluate"] * evaluations, "end"]
    assert [log["eval_rows"] for log in logger.logs if "eval_rows" in log] == [21] * evaluations
    assert logger.logs[-1]["train_loss"] == output.training_loss > 0


@pytest.mark.parametrize("mode", ["frozen", "joint"])
def test_hyperparameter_search(new_model, arguments, mode):
    optuna = pytest.importorskip("optuna")
    grid = {"max_tokens": [5, 32], "head_learning_rate": [1e-2]}
    losses = []

    def model_init(trial):
        length = trial.suggest_categorical("max_tokens", grid["max_tokens"]) if trial else 9
        return new_model(max_tokens=length, **NO_CNN)

    trainer = CatTrainer(
        args=arguments(mode, num_train_epochs=1),
        model_init=model_init,
        train_dataset=dataset(),
        eval_dataset=dataset(21, seed=1),
    )
    best = trainer.hyperparameter_search(
        lambda trial: {name: trial.suggest_categorical(name, grid[name]) for name in grid},
        lambda metrics: losses.append(metrics["eval_loss"]) or metrics["eval_loss"],
        n_trials=2,
        backend="optuna",
        sampler=optuna.samplers.GridSampler(grid, seed=0),
    )
    assert len(set(losses)) == 2
    assert (best.objective, best.hyperparameters["max_tokens"]) == (min(losses), 32)
    assert trainer.args.head_learning_rate == 1e-2


@pytest.mark.parametrize(
    ("part", "rate"),
    [
        ("encoder", "learning_rate"),
        ("cnn", "cnn_learning_rate"),
        ("classifier", "head_learning_rate"),
    ],
)
def test_each_part_has_its_own_rate(new_model, arguments, loop_alone, part, rate):
    rates = dict.fromkeys(["learning_rate", "cnn_learning_rate", "head_learning_rate"], 0.0)
    recorder = Recorder()
    trainer = CatTrainer(
        new_model(),
        arguments(eval_on_start=True, patience=None, **rates | {rate: 1e-2}),
        train_dataset=dataset(),
        eval_dataset=dataset(6, seed=1),
        callbacks=[recorder],
    )
    trainer.train()
    start, end = recorder.weights[0], weights(trainer.model)
    assert {name.split(".")[0] for name in end if not torch.equal(start[name], end[name])} == {part}


def test_arguments_that_served_an_evaluated_run_serve_one_without_evaluation(new_model, arguments):
    args = arguments()
    assert CatTrainer(new_model(), args, eval_dataset=dataset()).args.eval_strategy == "epoch"
    assert CatTrainer(new_model(), args).args.eval_strategy == "no"


def scripted(scores):
    remaining = iter(scores)
    return lambda _: {"score": next(remaining)}


@pytest.fixture
def loop_alone(monkeypatch):
    """End joint training on the loop's own weights, with no average and no temperature."""
    monkeypatch.setattr("hf_cat.training.methods.average_with_start", lambda *_: 0)


@pytest.mark.usefixtures("loop_alone")
def test_stops_early_and_restores_the_best_weights(new_model, arguments, tmp_path):
    recorder = Recorder()
    trainer = CatTrainer(
        new_model(**NO_CNN),
        arguments(num_train_epochs=9, metric_for_best_model="score", patience=2),
        train_dataset=dataset(),
        eval_dataset=dataset(6, seed=1),
        compute_metrics=scripted([1, 3, float("nan"), 2, 9]),
        callbacks=[recorder],
    )
    trainer.train()
    assert trainer.state.epoch == 4
    assert trainer.evaluate()["eval_score"] == 9
    assert_same_weights(weights(trainer.model), recorder.weights[1])
    assert not torch.equal(*(w["classifier.linear.weight"] for w in recorder.weights[1:3]))
    assert not list((tmp_path / "run").iterdir())


@pytest.mark.parametrize(
    ("family", "task", "step", "options"),
    [
        ("bert", "classification", 3, {"gradual_unfreezing": True, "class_weight": "balanced"}),
        ("t5", "regression", 3, {}),
        ("bert", "multi_label", 4, {"save_strategy": "steps", "save_steps": 2}),
    ],
)
def test_resumes_exactly(new_model, arguments, tmp_path, family, task, step, options):
    rows = dataset(48, task)

    def finish(checkpoint):
        model = new_model(rows, family, **{"problem_type": task} if task == "regression" else {})
        args = arguments(**{"num_train_epochs": 3, "save_strategy": "epoch"} | options)
        CatTrainer(model, args, train_dataset=rows).train(checkpoint)
        return (
            weights(model),
            torch_predictor(model).scores(TEXTS).tolist(),
            model.config.thresholds,
        )

    whole, resumed = finish(None), finish(str(tmp_path / "run" / f"checkpoint-{step}"))
    assert_same_weights(resumed[0], whole[0])
    assert resumed[1:] == whole[1:]


@pytest.mark.parametrize(("step", "later_scores"), [(6, [1]), (9, [9])])
def test_a_resumed_run_remembers_its_best_and_its_patience(
    new_model, arguments, tmp_path, step, later_scores
):
    def finish(scores, checkpoint=None):
        args = arguments(num_train_epochs=9, metric_for_best_model="score", save_strategy="epoch")
        data = {"train_dataset": dataset(), "eval_dataset": dataset(6, seed=1)}
        trainer = CatTrainer(new_model(**NO_CNN), args, **data, compute_metrics=scripted(scores))
        assert trainer.train(checkpoint).global_step == 9
        return weights(trainer.model)

    whole = finish([3, 2, 1])
    assert_same_weights(finish(later_scores, str(tmp_path / "run" / f"checkpoint-{step}")), whole)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_accumulating_is_like_a_larger_batch(new_model, arguments, class_weight):
    def gradient_norm(size, steps):
        model = new_model(dropout=0.0, **NO_CNN)
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
        args = arguments(
            per_device_train_batch_size=size,
            gradient_accumulation_steps=steps,
            class_weight=class_weight,
            max_steps=1,
            logging_steps=1,
        )
        trainer = CatTrainer(
            model, args, train_dataset=dataset(32), eval_dataset=dataset(6, seed=1)
        )
        trainer.train()
        return trainer.state.log_history[0]["grad_norm"]

    assert gradient_norm(8, 4) == pytest.approx(gradient_norm(32, 1), rel=1e-3)


@pytest.mark.parametrize("mode", ["frozen", "joint"])
def test_class_weights_even_out_a_skewed_prior(new_model, arguments, mode):
    texts = toy_rows(20).inputs  # each is "common" four times and "rare" once
    rows = datasets.Dataset.from_dict({"text": texts * 5, "label": ["common"] * 80 + ["rare"] * 20})

    def chance_of_rare(class_weight):
        args = arguments(mode, class_weight=class_weight, head_learning_rate=0.05)
        trainer = CatTrainer(new_model(rows, **NO_CNN), args, train_dataset=rows)
        trainer.train()
        return torch_predictor(trainer.model).scores(texts)[:, 1].mean()

    assert chance_of_rare(None) < 0.33
    assert chance_of_rare("balanced") == pytest.approx(0.5, abs=0.1)


def test_gradual_unfreezing_goes_down_from_the_top(new_model, arguments):
    thawed = []

    class Watch(TrainerCallback):
        def on_epoch_end(self, args, state, control, model, **_):
            thawed.append([p.requires_grad for p in model.encoder.parameters()])

    model = new_model(**NO_CNN)
    args = arguments(gradual_unfreezing=True)
    CatTrainer(model, args, train_dataset=dataset(), callbacks=[Watch()]).train()
    assert [sum(flags) for flags in thawed] == [10, 20]
    assert all(flags == sorted(flags) for flags in thawed)
    assert all(p.requires_grad for p in model.parameters())


def test_a_loss_of_ones_own_gets_the_rows_as_they_were_given(new_model, arguments):
    seen = []

    class Weighted(CatTrainer):
        def compute_loss(self, model, inputs, return_outputs=False, **_):
            seen.append((inputs["labels"].dtype, "weight" in inputs))
            outputs = model(**inputs)
            return (outputs.loss, outputs) if return_outputs else outputs.loss

    model = new_model(**NO_CNN)
    rows = dataset().class_encode_column("label")
    rows = rows.map(lambda x: {**model.tokenizer(x["text"]), "weight": 1.0}, remove_columns="text")
    Weighted(model, arguments(remove_unused_columns=False), train_dataset=rows).train()
    assert set(seen) == {(torch.long, True)}


def lora(**options):
    return LoraConfig(task_type="SEQ_CLS", r=2, target_modules=["query", "value"], **options)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_lora_on_the_whole_model_survives_saving_and_merging(
    new_model, arguments, tmp_path, monkeypatch, task
):
    # Keep all of the change, since the frozen start may be better.
    monkeypatch.setattr("hf_cat.training.methods.average_with_start", lambda *_: 1)
    rows, test = dataset(60, task), dataset(30, task, seed=1)
    options = {"problem_type": task} if task == "regression" else {}
    model = get_peft_model(new_model(rows, **options), lora(modules_to_save=["cnn"]))
    trainer = CatTrainer(
        model, arguments(learning_rate=1e-2), train_dataset=rows, eval_dataset=test
    )
    trainer.train()
    assert trainer.evaluate()[f"eval_{HEADLINE[task]}"] > 0.85
    assert task != "regression" or trainer.evaluate()["eval_mae"] < 100
    assert all(p.any() for name, p in model.named_parameters() if "lora_B" in name)
    expected = trainer.predict(test).predictions
    trainer.save_model(tmp_path / "adapter")

    reloaded = PeftModel.from_pretrained(new_model(rows, **options), tmp_path / "adapter")
    batch = reloaded.tokenizer(list(test["text"]), padding=True, return_tensors="pt")
    np.testing.assert_allclose(reloaded(**batch).logits.detach(), expected, atol=1e-4, rtol=1e-5)
    reloaded.merge_and_unload().save_pretrained(tmp_path / "merged")
    merged = AutoModel.from_pretrained(tmp_path / "merged")
    np.testing.assert_allclose(merged(**batch).logits.detach(), expected, atol=1e-4, rtol=1e-5)


def test_an_adapter_that_would_lose_the_cnn_is_refused(new_model, arguments):
    wrapped = get_peft_model(new_model(), LoraConfig(modules_to_save=["classifier"]))  # no task
    trainer = CatTrainer(wrapped, arguments(), train_dataset=dataset())
    with pytest.raises(CatError, match=r"modules_to_save=.*cnn"):
        trainer.train()


def test_the_seed_alone_decides_the_model(new_model, arguments):
    def finish(seed, draws):
        trainer = CatTrainer(new_model(), arguments(seed=seed), train_dataset=dataset())
        torch.rand(draws)
        trainer.train()
        return torch_predictor(trainer.model).scores(TEXTS).tolist()

    assert finish(1, 0) == finish(1, 5) != finish(2, 0)


def test_mistakes_get_a_clear_error(new_model, arguments, encoder, tmp_path):
    with pytest.raises(CatError, match="CatTrainingArguments"):
        CatTrainer(new_model(), TrainingArguments(str(tmp_path), use_cpu=True))
    with pytest.raises(CatError, match="Unknown mode"):
        arguments("finetune")
    with pytest.raises(CatError, match="from_encoder"):
        CatTrainer(AutoModel.from_pretrained(encoder), arguments())
    with pytest.raises(CatError, match="needs a train_dataset"):
        CatTrainer(new_model(), arguments()).train()
    with pytest.raises(CatError, match="no label 'weather'"):
        CatTrainer(new_model(labels=["food", "sport"]), arguments(), train_dataset=dataset())
    with pytest.raises(CatError, match="needs the columns text"):
        CatTrainer(new_model(), arguments(), train_dataset=dataset(pairs=True))
    with pytest.raises(CatError, match="no 'labels' column"):
        CatTrainer(
            new_model(), arguments(), train_dataset=dataset().remove_columns("label")
        ).train()


def test_texts_may_have_their_labels_under_the_usual_name(new_model, arguments):
    rows = dataset().rename_column("label", "labels")
    trainer = CatTrainer(new_model(**NO_CNN), arguments("frozen"), train_dataset=rows)
    assert trainer.train().metrics["held_out_accuracy"] > 0.7


def test_frozen_mode_warns_of_arguments_that_it_cannot_use(new_model, arguments):
    args = arguments("frozen", learning_rate=1e-3)
    with pytest.warns(UserWarning, match="^learning_rate: unused"):
        CatTrainer(new_model(**NO_CNN), args, train_dataset=dataset()).train()
