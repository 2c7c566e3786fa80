"""`CatTrainer`: the frozen and joint methods behind the interface of `transformers.Trainer`."""

import time
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import torch
from transformers import AutoTokenizer, DataCollatorWithPadding, EvalPrediction
from transformers.trainer_utils import TrainOutput, speed_metrics

from hf_cat.compute.sequences import tokenize
from hf_cat.data.arrays import from_python
from hf_cat.errors import CatError
from hf_cat.metrics.scored import compute, to_scores, to_truth
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.building import seeded
from hf_cat.model.head import row_losses
from hf_cat.trainer.peft_parts import fitted_into_adapter
from hf_cat.trainer.uploads import UploadingTrainer
from hf_cat.training.building import target_scaling
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.encoder.trainer import Tuner
from hf_cat.training.examples import Examples, balancing_weights
from hf_cat.training.frozen import fit_frozen
from hf_cat.training.run import Run
from hf_cat.training.settings import Settings

FITTED_FIELDS = ("alpha", "thresholds", "target_mean", "target_scale", "training_summary")
JOINT_ONLY = (
    "learning_rate",
    "cnn_learning_rate",
    "head_learning_rate",
    "num_train_epochs",
    "max_steps",
    "gradual_unfreezing",
)


class CatTrainer(UploadingTrainer, Tuner):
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
        model = self._cat_model
        if not isinstance(model, BertWithDomainCNN):
            raise CatError("CatTrainer trains a BertWithDomainCNN. Build one with from_encoder.")
        if self.processing_class is None:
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
        self.class_weights = self._class_weights()
        if self.args.mode == "frozen":
            return self._train_frozen(kwargs["trial"], started)
        if checkpoint is None:
            self._fit_frozen()
        elif Path(checkpoint, "config.json").exists():
            saved = BertWithDomainCNNConfig.from_pretrained(checkpoint)
            self._cat_model.config.update({name: getattr(saved, name) for name in FITTED_FIELDS})
        with seeded(self.args.seed):  # `Trainer` seeds only when it is built
            return super()._inner_training_loop(*args, **kwargs)

    def _train_frozen(self, trial: Any, started: float) -> TrainOutput:
        """To callbacks and loggers, the frozen stage is one epoch of one step."""
        if given := [
            n for n in JOINT_ONLY if getattr(self.args, n) != getattr(CatTrainingArguments, n)
        ]:
            warnings.warn(f'{", ".join(given)}: unused unless mode="joint".', stacklevel=2)
        self._init_training_state(1, 1, 1, None, trial)
        events = self.callback_handler
        events.model = self.model
        for event in (events.on_train_begin, events.on_epoch_begin, events.on_step_begin):
            self.control = event(self.args, self.state, self.control)
        metrics = self._fit_frozen()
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

    def _fit_frozen(self) -> dict[str, float]:
        """Run the stage, and give its held-out loss and metrics."""
        model = self._cat_model
        with nullcontext() if model is self.model else fitted_into_adapter(model):
            run = self._start_run()
            fit_frozen(run)
            assert run.estimate is not None
            config, examples, logits = model.config, run.estimate.examples, run.estimate.logits
            values = logits[examples.of_row] * config.target_scale + config.target_mean
        truth = self._train_truth()[examples.rows.numpy()]
        metrics = compute(to_scores(values, config.task), truth, config.task, config.thresholds)
        stage = "before the encoder was tuned, " if self.args.mode == "joint" else ""
        config.training_summary = {
            "method": self.args.mode,
            "rows": len(self.train_dataset),
            "metrics": metrics,
            "scored_rows": len(truth),
            "scored": stage + run.estimate.how,
        }
        losses = row_losses(logits, examples.targets, config.task)
        held_out = {f"held_out_{name}": value for name, value in metrics.items()}
        return held_out | {"train_loss": float(losses @ examples.weights / examples.weights.sum())}

    def _start_run(self) -> Run:
        model, truth, weights = self._cat_model, self._train_truth(), self.class_weights
        if model.config.task == "regression":
            model.config.update(target_scaling(truth))
        token_ids = self._column("input_ids")
        if "attention_mask" in self.train_dataset[0]:
            masks = self._column("attention_mask")
            token_ids = [ids[mask.astype(bool)] for ids, mask in zip(token_ids, masks, strict=True)]
        settings = Settings(method=self.args.mode, seed=self.args.seed, cache=False)
        examples = Examples.of(token_ids, truth, model.config, weights)
        return Run(model, settings, examples, class_weights=weights)

    def _class_weights(self) -> torch.Tensor | None:
        if not self.args.class_weight:
            return None
        if (task := self._cat_model.config.task) != "classification":
            raise CatError(f"Class weights are for classification, and this task is {task}.")
        return balancing_weights(self._train_truth())

    def _train_truth(self) -> np.ndarray:
        return self._truth(self._column("labels", "label"))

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
        return to_truth(labels.tolist(), config.task, range(config.num_labels))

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
        if label := next((name for name in ("label", "labels") if name in columns), None):
            labels = from_python(inputs, columns[label], config.task).labels
            tokenized["labels"] = _label_ids(labels, rows.features[label], config)
        return datasets.Dataset.from_dict(tokenized)


def _label_ids(labels: list[Any], feature: Any, config: BertWithDomainCNNConfig) -> list[Any]:
    """Labels as `forward` takes them. They may be the model's own, a ClassLabel's, or indices."""
    if config.task == "regression":
        return labels
    used = {one for label in labels for one in (label if config.task == "multi_label" else [label])}
    names = getattr(getattr(feature, "feature", feature), "names", [])
    readings = [[names.index(x) if x in names else None for x in config.labels], config.labels]
    if not any(isinstance(label, int) for label in config.labels):  # else an index is ambiguous
        readings.append(list(range(config.num_labels)))
    for classes in readings:
        if used <= set(classes):
            truth = to_truth(labels, config.task, classes)
            return (truth if config.task == "multi_label" else truth.argmax(1)).tolist()
    unknown = sorted(map(repr, used - set(config.labels)))[0]
    raise CatError(f"The model has no label {unknown}. Pass `labels=` to from_encoder.")
