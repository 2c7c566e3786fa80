"""`CatTrainer`: the frozen and joint methods behind the interface of `transformers.Trainer`."""

import time
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import torch
from transformers import AutoTokenizer, DataCollatorWithPadding, EvalPrediction
from transformers.trainer_utils import TrainOutput, speed_metrics

from hf_cat.data.read import from_python
from hf_cat.errors import CatError
from hf_cat.metrics import compute, to_scores, to_truth
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.head import row_losses
from hf_cat.training.arguments import CatTrainingArguments
from hf_cat.training.building import target_scaling
from hf_cat.training.examples import Examples, balancing_weights
from hf_cat.training.frozen import fit_frozen
from hf_cat.training.run import Run
from hf_cat.training.sequences import tokenize
from hf_cat.training.settings import Settings
from hf_cat.training.tuner import Tuner

FITTED_FIELDS = ("alpha", "thresholds", "target_mean", "target_scale", "training_summary")


class CatTrainer(Tuner):
    """Fits the CNN and the head on a frozen encoder and, in joint mode, then trains everything.

    A data set may be tokenized, as for any `Trainer`, or hold `text`, [`text_pair`] and `label`.
    """

    control: Any

    def __init__(self, model: Any = None, args: Any = None, *more: Any, **kwargs: Any) -> None:
        args = CatTrainingArguments() if args is None else args
        if not isinstance(args, CatTrainingArguments):
            raise CatError(
                "CatTrainer takes CatTrainingArguments, which add `mode` to the usual ones."
            )
        super().__init__(model, args, *more, **kwargs)
        if self.processing_class is None:
            model = self._cat_model
            self.processing_class: Any = model.tokenizer or AutoTokenizer.from_pretrained(
                model.name_or_path
            )
            self.callback_handler.processing_class = self.processing_class
            if not (more and more[0]) and kwargs.get("data_collator") is None:
                self.data_collator = DataCollatorWithPadding(self.processing_class)
        self.compute_metrics: Any = self.compute_metrics or self._task_metrics
        self.train_dataset: Any = self._tokenized(self.train_dataset)
        self.eval_dataset: Any = self._tokenized(self.eval_dataset)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        return super().get_eval_dataloader(self._tokenized(eval_dataset))

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        return super().get_test_dataloader(self._tokenized(test_dataset))

    @property
    def _cat_model(self) -> BertWithDomainCNN:
        """The model inside any PEFT wrapper."""
        return getattr(self.model, "get_base_model", lambda: self.model)()

    def _inner_training_loop(self, *args: Any, **kwargs: Any) -> Any:
        # By now `train` has built a trial's model, applied its arguments and loaded a checkpoint.
        started, checkpoint = time.time(), kwargs["resume_from_checkpoint"]
        run = self._start_run()
        self.class_weights = run.class_weights
        if self.args.mode == "frozen":
            return self._train_frozen(run, kwargs["trial"], started)
        if checkpoint is None:
            self._fit_frozen(run)
        elif Path(checkpoint, "config.json").exists():
            saved = BertWithDomainCNNConfig.from_pretrained(checkpoint)
            run.model.config.update({name: getattr(saved, name) for name in FITTED_FIELDS})
        return super()._inner_training_loop(*args, **kwargs)

    def _train_frozen(self, run: Run, trial: Any, started: float) -> TrainOutput:
        """To callbacks and loggers, the frozen stage is one epoch of one step."""
        self._init_training_state(1, 1, 1, None, trial)
        events = self.callback_handler
        events.model = self.model
        for event in (events.on_train_begin, events.on_epoch_begin, events.on_step_begin):
            self.control = event(self.args, self.state, self.control)
        metrics = self._fit_frozen(run)
        self.state.global_step, self.state.epoch = 1, 1.0
        for event in (events.on_step_end, events.on_epoch_end):
            self.control = event(self.args, self.state, self.control)
        if self.eval_dataset is not None:
            self._evaluate(trial, None, skip_scheduler=True)
        metrics |= speed_metrics("train", started, num_samples=len(self.train_dataset))
        self.log(metrics)
        self.control = events.on_train_end(self.args, self.state, self.control)
        self.is_in_train = False
        return TrainOutput(1, metrics["train_loss"], metrics)

    def _fit_frozen(self, run: Run) -> dict[str, float]:
        """Run the stage, and give its held-out loss and metrics."""
        fit_frozen(run)
        assert run.estimate is not None
        config, examples, logits = run.model.config, run.estimate.examples, run.estimate.logits
        loss = (
            row_losses(logits, examples.targets, config.task)
            @ examples.weights
            / examples.weights.sum()
        )
        values = logits[examples.of_row] * config.target_scale + config.target_mean
        truth = self._truth(self._column("labels", "label"))[examples.rows]
        metrics = compute(to_scores(values, config.task), truth, config.task, config.thresholds)
        config.training_summary = {"method": self.args.mode, "rows": len(self.train_dataset)}
        config.training_summary |= {"metrics": metrics, "scored_rows": len(truth)}
        config.training_summary["scored"] = f"for the frozen stage, {run.estimate.how}"
        return {"train_loss": float(loss)} | {
            f"held_out_{name}": value for name, value in metrics.items()
        }

    def _start_run(self) -> Run:
        model, labels = self._cat_model, self._column("labels", "label")
        config = model.config
        if config.task == "regression":
            config.update(target_scaling(labels))
        elif self.args.class_weight and config.task != "classification":
            raise CatError(f"Class weights are for classification, and this task is {config.task}.")
        truth = self._truth(labels)
        weights = balancing_weights(truth) if self.args.class_weight else None
        token_ids = self._column("input_ids")
        if "attention_mask" in self.train_dataset[0]:
            masks = self._column("attention_mask")
            token_ids = [ids[mask.astype(bool)] for ids, mask in zip(token_ids, masks, strict=True)]
        settings = Settings(method=self.args.mode, seed=self.args.seed, cache=False)
        return Run(
            model, settings, Examples.of(token_ids, truth, config, weights), class_weights=weights
        )

    def _column(self, *names: str) -> list[Any]:
        rows = self.train_dataset
        if rows is None or not len(rows):
            raise CatError("CatTrainer needs a train_dataset with rows in it.")
        name = next((name for name in names if name in rows[0]), None)
        if name is None:
            raise CatError(f"The train_dataset has no '{names[0]}' column.")
        values = (
            rows[name]
            if isinstance(rows, datasets.Dataset)
            else (rows[i][name] for i in range(len(rows)))
        )
        return [np.asarray(value) for value in values]

    def _truth(self, label_ids: Any) -> np.ndarray:
        config, labels = self._cat_model.config, np.asarray(label_ids)
        if config.task != "classification":
            return labels.reshape(len(labels), -1).astype(np.float64)
        if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= config.num_labels:
            raise CatError(
                f"A tokenized data set's labels must be from 0 to {config.num_labels - 1}."
            )
        return torch.nn.functional.one_hot(
            torch.from_numpy(labels).long(), config.num_labels
        ).numpy()

    def _task_metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        config = self._cat_model.config
        scores = to_scores(prediction.predictions, config.task)
        return compute(scores, self._truth(prediction.label_ids), config.task, config.thresholds)

    def _tokenized(self, rows: Any) -> Any:
        if isinstance(rows, dict):
            return {name: self._tokenized(part) for name, part in rows.items()}
        if not isinstance(rows, datasets.Dataset) or "input_ids" in rows.column_names:
            return rows
        config, columns = self._cat_model.config, rows.to_dict()
        names = ["text", "text_pair"] if config.pair_encoding else ["text"]
        if [name for name in ("text", "text_pair") if name in columns] != names:
            raise CatError(f"This model needs the columns {' and '.join(names)}, or input_ids.")
        inputs = (
            list(zip(*(columns[name] for name in names), strict=True))
            if config.pair_encoding
            else columns["text"]
        )
        tokenized: dict[str, Any] = {"input_ids": tokenize(inputs, self.processing_class, config)}
        if "label" in columns:
            labels = from_python(inputs, columns["label"], config.task).labels
            tokenized["labels"] = _label_ids(labels, rows.features["label"], config)
        return datasets.Dataset.from_dict(tokenized)


def _label_ids(labels: list[Any], feature: Any, config: BertWithDomainCNNConfig) -> list[Any]:
    """Labels as `forward` takes them. They may be the model's own, a ClassLabel's, or indices."""
    if config.task == "regression":
        return labels
    used = {one for label in labels for one in (label if config.task == "multi_label" else [label])}
    names = getattr(getattr(feature, "feature", feature), "names", [])
    readings = [[names.index(x) if x in names else None for x in config.labels], config.labels]
    for classes in [*readings, list(range(config.num_labels))]:
        if used <= set(classes):
            truth = to_truth(labels, config.task, classes)
            return (truth if config.task == "multi_label" else truth.argmax(1)).tolist()
    unknown = sorted(map(repr, used - set(config.labels)))[0]
    raise CatError(f"The model has no label {unknown}. Pass `labels=` to from_encoder.")
