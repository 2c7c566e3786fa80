"""The stage that trains the encoder end to end: in full, through LoRA or through adapters."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import EvalPrediction, PrinterCallback

from hf_cat.compute.arithmetic import fast_linear_layers
from hf_cat.compute.processes import has_bf16, state
from hf_cat.compute.sequences import Ids, pad
from hf_cat.errors import CatError
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.model.building import seeded
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.encoder.averaging import (
    average_with_start,
    calibrate,
    calibrated_losses,
    weights_of,
)
from hf_cat.training.encoder.callbacks import QuietProgress, evaluation_costs
from hf_cat.training.encoder.trainer import Tuner
from hf_cat.training.examples import Examples
from hf_cat.training.run import HeldOut, Run

FULL_RATE, LORA_RATE, ADAPTER_RATE = 5e-5, 5e-4, 3e-4
MIN_FOR_THRESHOLDS = 200


def tune(run: Run) -> None:
    model, validation = run.model, run.need_validation()
    has_start = run.estimate is not None
    if has_start and run.settings.preset is None:
        start = weights_of(model)
        _train(run, start_competes=False)
        changed = run.findings["kept_change"] = average_with_start(model, start, validation)
    else:
        _train(run, start_competes=has_start)
        changed = run.findings["best_epoch"]
    if not changed:
        return  # the frozen start won, and it is calibrated already
    logits = calibrate(model, validation)
    # Thresholds from all the rows, out of fold, are surer than any from a few validation rows.
    if not has_start or len(validation) >= MIN_FOR_THRESHOLDS:
        run.record(HeldOut(validation, logits, "on validation rows, which also chose the epoch"))


def _train(run: Run, start_competes: bool) -> None:
    """End on the best epoch's weights. A start that competes is epoch 0."""
    model, validation, config = run.model, run.need_validation(), run.model.config
    with seeded(run.settings.seed), _trainable(run), tempfile.TemporaryDirectory() as scratch:
        run.findings["trained_parameters"] = model.num_parameters(only_trainable=True)
        folder = run.settings.checkpoints
        last = _last_checkpoint(run, Path(folder)) if folder else None
        tuner = Tuner(
            model,
            _arguments(run, folder or scratch, eval_on_start=start_competes and last is None),
            data_collator=partial(_collate, pad_id=config.pad_token_id),
            train_dataset=_rows(run.train, config),
            eval_dataset=sorted(_rows(validation, config), key=lambda row: len(row["input_ids"])),
            compute_metrics=partial(_judge, run),
            callbacks=[QuietProgress()],
        )
        tuner.class_weights = run.class_weights
        tuner.remove_callback(PrinterCallback)
        with fast_linear_layers(model.device):
            seconds = tuner.train(resume_from_checkpoint=last).metrics["train_runtime"]
        tuner.accelerator.unwrap_model(model, keep_fp32_wrapper=False)

    costs = evaluation_costs(tuner.args, tuner.state)
    run.findings["epochs"] = round(tuner.state.epoch)
    run.findings["best_epoch"] = costs.index(min(costs)) + (not start_competes)
    run.findings["epoch_seconds"] = round(seconds / max(1, tuner.state.epoch), 3)
    run.findings["validation_loss"] = min(costs)


def _judge(run: Run, prediction: EvalPrediction) -> dict[str, float]:
    logits, labels = torch.as_tensor(prediction.predictions), torch.as_tensor(prediction.label_ids)
    weights = torch.ones(len(labels)) if run.class_weights is None else labels @ run.class_weights
    loss = calibrated_losses(logits.float(), labels, weights, run.task).mean()
    return {"calibrated_loss": float(loss) / run.model.config.target_scale**2}


def _last_checkpoint(run: Run, folder: Path) -> str | None:
    """The last whole checkpoint in the folder, provided that this very run left it there."""
    parts = (run.train, run.need_validation())
    made_from = (run.settings, [(part.sequences, part.targets.tolist()) for part in parts])
    stamp, expected = folder / "run.sha256", hashlib.sha256(repr(made_from).encode()).hexdigest()
    states = folder.glob("checkpoint-*/trainer_state.json")  # which Trainer writes last
    saved = sorted((path.parent for path in states), key=lambda p: int(p.name.partition("-")[2]))
    if saved and not (stamp.exists() and stamp.read_text() == expected):
        raise CatError(f"{folder} holds checkpoints of other data or settings. Choose another.")
    if not saved and state().is_main_process:
        folder.mkdir(parents=True, exist_ok=True)
        stamp.write_text(expected)
    return str(saved[-1]) if saved else None


def _arguments(run: Run, folder: str, eval_on_start: bool) -> CatTrainingArguments:
    settings = run.settings
    rate = FULL_RATE if run.model.adapters is None else ADAPTER_RATE
    rate = LORA_RATE if settings.lora_rank else rate
    chosen: dict[str, Any] = {
        "num_train_epochs": settings.epochs,
        "patience": settings.patience,
        "per_device_train_batch_size": settings.batch_size,
        "cnn_learning_rate": settings.cnn_learning_rate,
        "head_learning_rate": settings.head_learning_rate,
        "lr_scheduler_type": settings.schedule,
    }
    return CatTrainingArguments(
        output_dir=folder,
        mode="joint",
        seed=settings.seed,
        learning_rate=settings.learning_rate or rate,
        gradual_unfreezing=settings.gradual_unfreezing,
        bf16=has_bf16(),
        eval_on_start=eval_on_start,
        metric_for_best_model="calibrated_loss",
        greater_is_better=False,
        save_strategy="epoch" if settings.checkpoints else "no",
        save_total_limit=2,
        logging_strategy="no",
        disable_tqdm=True,
        report_to="none",
        **{name: value for name, value in chosen.items() if value is not None},
    )


@contextmanager
def _trainable(run: Run) -> Iterator[None]:
    """Leave only the method's own share of the encoder trainable."""
    model: Any = run.model
    if model.cnn is not None:
        model.cnn.words.requires_grad_(not run.settings.static_word_vectors)
    if model.adapters is not None:
        for module in model.encoder.modules():
            is_norm = "Norm" in type(module).__name__
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(is_norm)
    if not run.settings.lora_rank:
        yield
        return
    from peft import LoraConfig, get_peft_model

    rank = run.settings.lora_rank
    linear = [
        n
        for n, m in model.encoder.named_modules()
        if isinstance(m, nn.Linear) and "pooler" not in n
    ]
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=linear or "all-linear")
    with_lora = get_peft_model(model.encoder, config)  # in place, so `model` trains it
    yield
    with_lora.merge_and_unload().requires_grad_()


def _rows(examples: Examples, config: BertWithDomainCNNConfig) -> list[dict[str, Any]]:
    """A training row for each source row, as the stock tokenizer would have written it."""
    ids = [_rejoin(examples.sequences_of(torch.tensor([i])), config) for i in range(len(examples))]
    labels = examples.targets * config.target_scale + config.target_mean
    return [{"input_ids": ids[i], "labels": labels[i]} for i in examples.of_row.tolist()]


def _rejoin(sides: list[Ids], config: BertWithDomainCNNConfig) -> Ids:
    if len(sides) == 1:
        return sides[0]
    first, second = sides
    opening = first[: len(first) - len(config.suffix_ids)]
    return (*opening, *config.separator_ids, *second[len(config.prefix_ids) :])


def _collate(rows: list[dict[str, Any]], pad_id: int) -> dict[str, Tensor]:
    ids, mask, _ = pad([row["input_ids"] for row in rows], pad_id)
    return {
        "input_ids": ids,
        "attention_mask": mask,
        "labels": torch.stack([row["labels"] for row in rows]),
    }
