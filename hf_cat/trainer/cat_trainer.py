"""`CatTrainer`: the pipeline's methods, behind the interface of `Trainer`."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from torch import nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader
from transformers import (
    AutoTokenizer,
    DataCollatorWithPadding,
    EvalPrediction,
    PreTrainedTokenizerBase,
    Trainer,
    set_seed,
)
from transformers.trainer_utils import EvalLoopOutput, IntervalStrategy, TrainOutput

from hf_cat.data.corpus import Corpus
from hf_cat.errors import CatError
from hf_cat.features.arithmetic import fast_linear_layers
from hf_cat.inference.scores import to_scores
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.trainer.one_step import as_one_step
from hf_cat.trainer.peft_parts import AdapterParts
from hf_cat.trainer.plan import Plan, Run, make_plan
from hf_cat.trainer.resuming import Snapshot, find_checkpoint
from hf_cat.trainer.rows import (
    Rows,
    check_texts,
    for_training,
    holds_texts,
    labelled_texts,
    labelled_texts_if_any,
    splits_of,
    subset,
    tokenized,
    truth_of,
    unlabelled_texts,
)
from hf_cat.trainer.scoring import calibrated_loss, has_logits, record_scores
from hf_cat.trainer.task_metrics import compute
from hf_cat.trainer.uploads import UploadingTrainer
from hf_cat.training.checks import tokenizer_trouble
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.encoder.fine_tuning import loop_arguments, trainable, trainer_rows
from hf_cat.training.encoder.trainer import EncoderTrainer, overridden, summarise_loop
from hf_cat.training.examples import Examples
from hf_cat.training.methods import METHODS
from hf_cat.training.pipeline import run_job
from hf_cat.training.results import FineTuning, TrainingResult
from hf_cat.training.settings import Settings

LATER_PARAMETERS = list(signature(Trainer).parameters)[2:]
SAMPLING = ("get_train_dataloader", "_get_train_sampler")  # a subclass's may count on every row
DISCARDED = (
    "Tuning did worse on the validation rows than its start, so the model has the weights from "
    "before it. Try a lower learning rate, or patience=None to keep the tuned ones."
)


class CatTrainer(UploadingTrainer, EncoderTrainer):
    """Trains a `BertWithDomainCNN` by the method that `args.mode` names.

    A data set may be tokenized, as for any `Trainer`, or hold `text`, [`text_pair`] and `label`.
    A new model also self-trains on the `unlabelled_dataset`, whose labels are not read.
    """

    model_init: Callable | None
    processing_class: PreTrainedTokenizerBase
    _loop_optimizer: Optimizer | None = None  # which the last loop made, unlike one of the user's
    _start: Snapshot | None = None  # goes into each checkpoint of the run
    _validation_rows: list[int] | None = None  # of the `eval_dataset`, while they pick an epoch
    _evaluated: Rows = None  # the data set of the last evaluation, as it was given
    _trained_on: Corpus | None = None  # once a run has ended

    def __init__(
        self,
        model: nn.Module | None = None,
        args: CatTrainingArguments | None = None,
        *more: Any,
        unlabelled_dataset: Rows = None,
        **kwargs: Any,
    ) -> None:
        args = CatTrainingArguments() if args is None else args
        if not isinstance(args, CatTrainingArguments):
            raise CatError(
                "CatTrainer takes CatTrainingArguments, which add `mode` to the usual ones."
            )
        kwargs = dict(**dict(zip(LATER_PARAMETERS, more, strict=False)), **kwargs)
        kwargs["train_dataset"], kwargs["eval_dataset"] = splits_of(
            kwargs.get("train_dataset"), kwargs.get("eval_dataset")
        )
        super().__init__(model, args, **kwargs)
        model = self._cat_model
        if not isinstance(model, BertWithDomainCNN):
            raise CatError("CatTrainer trains a BertWithDomainCNN. Build one with from_encoder.")
        if self.processing_class is None:
            tokenizer = model.tokenizer or AutoTokenizer.from_pretrained(model.name_or_path)
            self.processing_class = self.callback_handler.processing_class = tokenizer
            if kwargs.get("data_collator") is None:
                self.data_collator = DataCollatorWithPadding(tokenizer)
        self.compute_metrics: Callable | None = self.compute_metrics or self._task_metrics
        self.unlabelled = unlabelled_texts(unlabelled_dataset, self._cat_model)
        held = self.eval_dataset
        for rows in (self.train_dataset, *(held.values() if isinstance(held, dict) else [held])):
            check_texts(rows, model.config)

    def train(
        self,
        resume_from_checkpoint: str | bool | None = None,
        trial: object = None,
        ignore_keys_for_eval: list[str] | None = None,
    ) -> TrainOutput:
        """Run the method that `mode` names. Its fine-tuning stage is `Trainer`'s own loop."""
        self._begin_run(trial)
        checkpoint = find_checkpoint(resume_from_checkpoint, self.args.output_dir)
        loop = partial(super().train, checkpoint and str(checkpoint), trial, ignore_keys_for_eval)
        model, outputs = self._cat_model, []
        # The stages take a model bare, and the loop takes it as PEFT has wrapped it.
        other_form = AdapterParts(model).other_form if self._is_wrapped else nullcontext
        with other_form():
            plan = self._plan(checkpoint)
        self._tell([*plan.job.notes, *plan.notes])

        def fine_tune(
            model: BertWithDomainCNN,
            train: Examples,
            validation: Examples,
            settings: Settings,
            start_competes: bool,
        ) -> FineTuning:
            model.config.training_summary = dict(plan.summary)  # for the checkpoints
            parts = nullcontext() if self._is_wrapped else trainable(model, settings)
            with (
                other_form(),
                seeded(self.args.seed),
                parts,
                self._looping_over(train, validation, plan.job.corpus),
                self._looping_by(settings),
                fast_linear_layers(model.device),
            ):
                outputs.append(loop())
                return summarise_loop(self, outputs[-1], start_competes)

        def run() -> TrainingResult:
            with other_form():
                result = run_job(
                    replace(plan.job, fine_tune=fine_tune, has_one_loop=True), plan.method
                )
            model.config.training_summary |= plan.summary | {"method": result.method}
            if self._is_wrapped:  # an adapter's files have no place for it
                model.set_abstention(None)
            self.class_weights = plan.job.train.class_weights
            self._tell([note for note in result.notes if note not in plan.job.notes])
            if result.fit.kept_change == 0:
                self._tell([DISCARDED])
            return result

        if METHODS[plan.job.settings.method].fine_tunes:
            run()
        else:
            outputs.append(as_one_step(self, run, trial))
        # With no objective, a search evaluates the model that the trial has ended with.
        self._start, self._trained_on, self.objective = None, plan.job.corpus, None
        return outputs[-1]

    def evaluation_loop(
        self, dataloader: DataLoader, description: str, *args: Any, **kwargs: Any
    ) -> EvalLoopOutput:
        output = super().evaluation_loop(dataloader, description, *args, **kwargs)
        config, rows = self._cat_model.config, self._validation_rows
        if description != "Evaluation" or not has_logits(output, config):
            return output
        if rows and output.num_samples != len(self.eval_dataset):  # a callback's own set
            rows = None
        if rows or self._asks_for_calibrated_loss:
            loss = calibrated_loss(output, rows or slice(None), config, self.class_weights)
            output.metrics[f"{kwargs.get('metric_key_prefix', 'eval')}_calibrated_loss"] = loss
        if self._trained_on:
            scored = labelled_texts_if_any(self._evaluated, self._cat_model)
            if scored and len(scored) == len(output.predictions):
                record_scores(self._cat_model, output.predictions, scored, self._trained_on)
        return output

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Evaluate as usual. After training, the scores of new rows also go on the card."""
        metrics = super().evaluate(*args, **kwargs)
        if not self._asks_for_calibrated_loss:  # a search's default objective sums the metrics
            metrics.pop("eval_calibrated_loss", None)
        return metrics

    def get_train_dataloader(self) -> DataLoader:
        with overridden(self, train_dataset=tokenized(self.train_dataset, self._cat_model)):
            return super().get_train_dataloader()

    def get_eval_dataloader(self, eval_dataset: Rows = None) -> DataLoader:
        rows = self.eval_dataset if eval_dataset is None else eval_dataset
        self._evaluated = self.eval_dataset[rows] if isinstance(rows, str) else rows
        ready = tokenized(self._evaluated, self._cat_model)
        if not isinstance(rows, str):
            return super().get_eval_dataloader(ready)
        with overridden(self, eval_dataset={rows: ready}):  # `Trainer` keeps a loader by its name
            return super().get_eval_dataloader(rows)

    def get_test_dataloader(self, test_dataset: Rows) -> DataLoader:
        return super().get_test_dataloader(tokenized(test_dataset, self._cat_model))

    @property
    def _cat_model(self) -> BertWithDomainCNN:
        """The model inside any PEFT wrapper, with its tokenizer."""
        model = getattr(self.model, "get_base_model", lambda: self.model)()
        if isinstance(model, BertWithDomainCNN) and model.tokenizer is None:
            model.tokenizer = self.processing_class
        return model

    @property
    def _is_wrapped(self) -> bool:
        return self._cat_model is not self.model

    @property
    def _asks_for_calibrated_loss(self) -> bool:
        return str(self.args.metric_for_best_model).endswith("calibrated_loss")

    def _begin_run(self, trial: object) -> None:
        """What `Trainer.train` begins with, which here must come before the first stage."""
        if self.model_init is not None:
            set_seed(self.args.seed)
            self.model = self.model_wrapped = self.call_model_init(trial).to(self.args.device)
        if self.model_init or (self.optimizer and self.optimizer is self._loop_optimizer):
            self.optimizer = self.lr_scheduler = None
        self._hp_search_setup(trial)
        self._start = self._trained_on = None

    def _plan(self, checkpoint: Path | None) -> Plan:
        model, args, kind = self._cat_model, self.args, type(self)
        rows = labelled_texts(self.train_dataset, model)
        if holds_texts(self.train_dataset) and (
            note := tokenizer_trouble(rows.texts, model.tokenizer)
        ):
            self._tell([note])
        chooses_epoch = args.patience is not None or args.load_best_model_at_end
        validation = labelled_texts_if_any(self.eval_dataset, model) if chooses_epoch else None
        has_sampler = any(getattr(kind, x, None) != getattr(CatTrainer, x, None) for x in SAMPLING)
        run = Run(
            model,
            args,
            Corpus(rows, validation, self.unlabelled),
            is_wrapped=self._is_wrapped,
            has_optimizer=self.optimizer is not None,
            may_hold_out=self.eval_dataset is None and not has_sampler,
        )
        plan = make_plan(run, checkpoint)
        self._start = plan.start
        return plan

    @contextmanager
    def _looping_over(self, train: Examples, validation: Examples, data: Corpus) -> Iterator[None]:
        """Give `Trainer`'s loop the stage's rows, and keep it from building another model."""
        rows = for_training(self.train_dataset, data, self._cat_model)
        held, strategy = self.eval_dataset, self.args.eval_strategy
        picked = validation.rows.tolist()
        if data.validation:
            picked = data.validation.select(picked).rows
        elif validation:
            held, picked = subset(rows, picked), list(range(len(picked)))
            strategy = IntervalStrategy.EPOCH if strategy == "no" else strategy
        if validation and self._has_stock_batches:
            rows = trainer_rows(train, self._cat_model.config)
        elif len(train.rows) < len(rows):
            rows = subset(rows, train.rows.tolist())
        self.class_weights = train.class_weights
        with (
            overridden(self, train_dataset=rows, eval_dataset=held, _validation_rows=picked),
            overridden(self, model_init=None),
            overridden(self.args, eval_strategy=strategy),
        ):
            yield

    @contextmanager
    def _looping_by(self, settings: Settings) -> Iterator[None]:
        """Let the method's settings fill in the arguments that the user has left alone."""
        chosen = loop_arguments(self._cat_model, settings)
        chosen = {name: value for name, value in chosen.items() if not self.args.is_chosen(name)}
        has_optimizer = self.optimizer is not None
        with overridden(self.args, **chosen):
            self._train_batch_size = self.args.train_batch_size  # which `Trainer` reads only once
            try:
                yield
            finally:
                self._loop_optimizer = None if has_optimizer else self.optimizer

    @property
    def _has_stock_batches(self) -> bool:
        """Any code of the user's own may need their columns, and labels as indices."""
        has_own_loss = self.compute_loss_func or self.args.label_smoothing_factor
        kinds = type(self), type(self.data_collator)
        return kinds == (CatTrainer, DataCollatorWithPadding) and not has_own_loss

    def _add_to_checkpoint(self, folder: Path) -> None:
        super()._add_to_checkpoint(folder)
        if self._start and not self.args.save_only_model:
            self._start.save(folder)

    def _tell(self, notes: Iterable[str]) -> None:
        for note in notes if self.is_world_process_zero() else ():
            warnings.warn(note, stacklevel=3)

    def _task_metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        config = self._cat_model.config
        scores = to_scores(prediction.predictions, config.task)
        return compute(
            scores, truth_of(prediction.label_ids, config), config.task, config.thresholds
        )
