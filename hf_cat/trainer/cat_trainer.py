"""`CatTrainer`: the pipeline's frozen and joint methods, behind the interface of `Trainer`."""

import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from torch import nn
from torch.utils.data import DataLoader
from transformers import (
    AutoTokenizer,
    DataCollatorWithPadding,
    EvalPrediction,
    PreTrainedTokenizerBase,
    TrainerControl,
    set_seed,
)
from transformers.trainer_utils import IntervalStrategy, TrainOutput, speed_metrics

from hf_cat.compute.arithmetic import fast_linear_layers
from hf_cat.data.training_data import TrainingData
from hf_cat.errors import CatError
from hf_cat.inference.scores import to_scores
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.model.head import row_losses
from hf_cat.trainer.peft_parts import AdapterParts
from hf_cat.trainer.rows import Rows, as_labelled, subset, token_ids, tokenized, truth_of
from hf_cat.trainer.task_metrics import compute
from hf_cat.trainer.uploads import UploadingTrainer
from hf_cat.training.building import target_scaling, thin_layers
from hf_cat.training.checks import check_class_weight
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.encoder.fine_tuning import trainer_rows
from hf_cat.training.encoder.finishing import validation_losses
from hf_cat.training.encoder.trainer import EncoderTrainer, summarise_loop
from hf_cat.training.examples import Examples
from hf_cat.training.job import Job
from hf_cat.training.pipeline import make_job, run_job
from hf_cat.training.results import FineTuning, TrainingResult
from hf_cat.training.settings import Settings

JOINT_ONLY = (
    "learning_rate",
    "cnn_learning_rate",
    "head_learning_rate",
    "num_train_epochs",
    "max_steps",
    "gradual_unfreezing",
)
# The settings that stages other than the loop read, or that a card shows, by their argument.
SETTINGS = {
    "num_train_epochs": "epochs",
    "per_device_train_batch_size": "batch_size",
    "learning_rate": "learning_rate",
    "gradual_unfreezing": "gradual_unfreezing",
}


class CatTrainer(UploadingTrainer, EncoderTrainer):
    """Fits the CNN and the head on a frozen encoder and, in joint mode, then trains everything.

    A data set may be tokenized, as for any `Trainer`, or hold `text`, [`text_pair`] and `label`.
    """

    control: TrainerControl
    model_init: Callable | None
    processing_class: PreTrainedTokenizerBase
    _validation: Examples | None = None  # set while the loop runs

    def __init__(
        self,
        model: nn.Module | None = None,
        args: CatTrainingArguments | None = None,
        *more: Any,
        **kwargs: Any,
    ) -> None:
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
            tokenizer = model.tokenizer or AutoTokenizer.from_pretrained(model.name_or_path)
            self.processing_class = self.callback_handler.processing_class = tokenizer
            if not (more and more[0]) and kwargs.get("data_collator") is None:
                self.data_collator = DataCollatorWithPadding(tokenizer)
        self.compute_metrics: Callable | None = self.compute_metrics or self._task_metrics
        self.train_dataset: Rows = self._tokenized(self.train_dataset)
        self.eval_dataset: Rows = self._tokenized(self.eval_dataset)

    def train(
        self,
        resume_from_checkpoint: str | bool | None = None,
        trial: object = None,
        ignore_keys_for_eval: list[str] | None = None,
    ) -> TrainOutput:
        """Run the method that `mode` names. Its fine-tuning stage is `Trainer`'s own loop."""
        started = time.time()
        self._start_trial(trial)
        adapter = None if self._cat_model is self.model else AdapterParts(self._cat_model)
        other_form = adapter.other_form if adapter else nullcontext
        loop = partial(super().train, resume_from_checkpoint, trial, ignore_keys_for_eval)
        outputs = []

        def fine_tune(
            model: BertWithDomainCNN,
            train: Examples,
            validation: Examples,
            _: Settings,
            start_competes: bool,
        ) -> FineTuning:
            with other_form(), self._looping_over(train, validation):
                with seeded(self.args.seed), fast_linear_layers(model.device):
                    outputs.append(loop())
                return summarise_loop(self, outputs[0], start_competes)

        def run() -> TrainingResult:
            with other_form():
                job, data = self._job(keeps_shape=adapter is not None or self.optimizer is not None)
                return run_job(replace(job, fine_tune=fine_tune), data)

        if self.args.mode == "frozen":
            return self._as_one_step(run, trial, started)
        run()
        return outputs[0]

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if self._validation is not None and "eval_loss" in logs:  # what picks the best epoch
            losses = validation_losses(self._cat_model, self._validation)
            logs = logs | {"eval_calibrated_loss": float(losses.sum()) / len(self._validation.rows)}
        super().log(logs, start_time)

    def get_eval_dataloader(self, eval_dataset: Rows = None) -> DataLoader:
        return super().get_eval_dataloader(self._tokenized(eval_dataset))

    def get_test_dataloader(self, test_dataset: Rows) -> DataLoader:
        return super().get_test_dataloader(self._tokenized(test_dataset))

    @property
    def _cat_model(self) -> BertWithDomainCNN:
        """The model inside any PEFT wrapper."""
        return getattr(self.model, "get_base_model", lambda: self.model)()

    def _start_trial(self, trial: object) -> None:
        """What `Trainer.train` begins with, which here must come before the frozen stage."""
        if self.model_init is not None:
            set_seed(self.args.seed)
            self.model = self.model_wrapped = self.call_model_init(trial).to(self.args.device)
            self.optimizer = self.lr_scheduler = None
        self._hp_search_setup(trial)

    def _job(self, keeps_shape: bool) -> tuple[Job, TrainingData]:
        model, args, config = self._cat_model, self.args, self._cat_model.config
        data = TrainingData(as_labelled(self.train_dataset, config))
        settings = Settings(args.mode, seed=args.seed, class_weight=args.class_weight, cache=False)
        check_class_weight(settings, config.task)
        if args.mode == "joint":
            given = {SETTINGS[name]: getattr(args, name) for name in self._changed(SETTINGS)}
            if "epochs" in given:
                given["epochs"] = math.ceil(given["epochs"])
            settings = replace(settings, **{name: x for name, x in given.items() if x})
            if isinstance(self.eval_dataset, Sized) and not isinstance(self.eval_dataset, dict):
                data = replace(data, validation=as_labelled(self.eval_dataset, config))
        if config.task == "regression":
            config.update(target_scaling(data.labelled.labels))
        if not keeps_shape:
            thin_layers(model, len(data.labelled), args.seed)
        data, model.tokenizer = (
            data.with_usable_validation(),
            model.tokenizer or self.processing_class,
        )
        return make_job(model, data, settings, token_ids), data

    @contextmanager
    def _looping_over(self, train: Examples, validation: Examples) -> Iterator[None]:
        """Give `Trainer`'s loop the stage's rows, and keep it from building another model."""
        own = self.train_dataset, self.eval_dataset, self.args.eval_strategy, self.model_init
        rows = self.train_dataset
        if self.eval_dataset is None and self.args.patience:
            self.eval_dataset = subset(rows, validation.rows.tolist())
            if self.args.eval_strategy == "no":
                self.args.eval_strategy = IntervalStrategy.EPOCH
        if self._has_stock_batches:
            self.train_dataset = trainer_rows(train, self._cat_model.config)
        else:
            self.train_dataset = subset(rows, train.rows.tolist())
        self.model_init, self._validation, self.class_weights = (
            None,
            validation,
            train.class_weights,
        )
        try:
            yield
        finally:
            self.train_dataset, self.eval_dataset, self.args.eval_strategy, self.model_init = own
            self._validation = None

    @property
    def _has_stock_batches(self) -> bool:
        """A collator or a loss of the user's own may need their columns, and labels as indices."""
        own_loss = self.compute_loss_func or self.args.label_smoothing_factor
        overridden = type(self).compute_loss is not EncoderTrainer.compute_loss
        return type(self.data_collator) is DataCollatorWithPadding and not (own_loss or overridden)

    def _as_one_step(
        self, run: Callable[[], TrainingResult], trial: object, started: float
    ) -> TrainOutput:
        """To callbacks and loggers, the frozen method is one epoch of one step."""
        if given := self._changed(JOINT_ONLY):
            warnings.warn(f'{", ".join(given)}: unused unless mode="joint".', stacklevel=3)
        self._init_training_state(1, 1, 1, None, trial)
        events = self.callback_handler
        events.model = self.model
        for event in (events.on_train_begin, events.on_epoch_begin, events.on_step_begin):
            self.control = event(self.args, self.state, self.control)
        result = run()
        examples, logits = result.fit.estimate.examples, result.fit.estimate.logits
        self.class_weights = examples.class_weights
        self.state.global_step, self.state.epoch = 1, 1.0
        for event in (events.on_step_end, events.on_epoch_end):
            self.control = event(self.args, self.state, self.control)
        if self.eval_dataset is not None:
            self._evaluate(trial, None, skip_scheduler=True)
        losses = row_losses(logits, examples.targets, result.config.task)
        estimated = result.estimate.metrics if result.estimate else {}
        metrics = {f"held_out_{name}": value for name, value in estimated.items()}
        metrics["train_loss"] = float(losses @ examples.weights / examples.weights.sum())
        metrics |= speed_metrics("train", started, num_samples=len(self.train_dataset))
        self.log(metrics)
        self.control = events.on_train_end(self.args, self.state, self.control)
        return TrainOutput(1, metrics["train_loss"], metrics)

    def _changed(self, names: Iterable[str]) -> list[str]:
        return [n for n in names if getattr(self.args, n) != getattr(CatTrainingArguments, n)]

    def _task_metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        config = self._cat_model.config
        scores = to_scores(prediction.predictions, config.task)
        return compute(
            scores, truth_of(prediction.label_ids, config), config.task, config.thresholds
        )

    def _tokenized(self, rows: Rows) -> Rows:
        return tokenized(rows, self.processing_class, self._cat_model.config)
