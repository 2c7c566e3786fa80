"""The stage that trains the encoder end to end: in full, through LoRA or through adapters."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, nn
from transformers import EvalPrediction, PrinterCallback

from hf_cat.errors import CatError
from hf_cat.estimation.calibration import calibrated_losses
from hf_cat.features.arithmetic import fast_linear_layers
from hf_cat.features.batching import Ids, pad
from hf_cat.features.processes import from_main, has_bf16, state
from hf_cat.files.atomic import atomic_file
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.building import seeded
from hf_cat.model.encoders import first_line
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.encoder.callbacks import QuietProgress
from hf_cat.training.encoder.trainer import EncoderTrainer, summarise_loop
from hf_cat.training.examples import Examples
from hf_cat.training.results import FineTuning, Weights
from hf_cat.training.settings import Settings

FULL_RATE, LORA_RATE, ADAPTER_RATE = 5e-5, 5e-4, 3e-4

TrainerRow = dict[str, list]  # "input_ids", "labels" as probabilities or values, any "row_weights"
SETTING_OF = {  # each argument of the loop
    "num_train_epochs": "epochs",
    "per_device_train_batch_size": "batch_size",
    "learning_rate": "learning_rate",
    "cnn_learning_rate": "cnn_learning_rate",
    "head_learning_rate": "head_learning_rate",
    "lr_scheduler_type": "schedule",
    "patience": "patience",
    "gradual_unfreezing": "gradual_unfreezing",
}


def fine_tune(
    model: BertWithDomainCNN,
    train: Examples,
    validation: Examples,
    settings: Settings,
    start_competes: bool,
) -> FineTuning:
    """Train the model, and end on its best epoch's weights. A start that competes is epoch 0."""
    config, folder = model.config, settings.checkpoints
    last = _last_checkpoint(Path(folder), settings, train, validation) if folder else None
    held = sorted(trainer_rows(validation, config), key=lambda x: len(x["input_ids"]))
    with seeded(settings.seed), trainable(model, settings), TemporaryDirectory() as scratch:
        trainer = EncoderTrainer(
            model,
            _arguments(model, settings, folder or scratch, start_competes and last is None),
            data_collator=partial(_collate, pad_id=config.pad_token_id),
            train_dataset=trainer_rows(train, config),
            eval_dataset=held or None,
            compute_metrics=partial(_calibrated_loss, validation, held, config.task),
            callbacks=[QuietProgress()],
        )
        trainer.class_weights = train.class_weights
        trainer.remove_callback(PrinterCallback)
        with fast_linear_layers(model.device), _saving_to(folder):
            output = trainer.train(resume_from_checkpoint=last)
        trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
        return summarise_loop(trainer, output, start_competes)


def trainer_rows(examples: Examples, config: BertWithDomainCNNConfig) -> list[TrainerRow]:
    """A row for each source row, as the stock tokenizer would have written it."""
    ids = [_rejoin(examples.sequences_of(torch.tensor([i])), config) for i in range(len(examples))]
    labels = examples.in_label_units(examples.targets).tolist()
    rows = [{"input_ids": list(ids[i]), "labels": labels[i]} for i in examples.of_row.tolist()]
    if examples.sample_weights is not None:
        weights = examples.sample_weights[examples.rows]
        for row, weight in zip(rows, (weights / weights.mean()).tolist(), strict=True):
            row["row_weights"] = [weight]
    return rows


def _calibrated_loss(
    examples: Examples, rows: list[TrainerRow], task: str, output: EvalPrediction
) -> dict[str, float]:
    logits, labels = torch.as_tensor(output.predictions), torch.as_tensor(output.label_ids)
    by_class = examples.class_weights
    weights = torch.ones(len(labels)) if by_class is None else labels @ by_class
    if examples.sample_weights is not None:
        weights = weights * torch.tensor([row["row_weights"][0] for row in rows])
    loss = from_main(calibrated_losses(logits.float(), labels, weights, task)).mean()
    return {"calibrated_loss": float(loss) / examples.target_scale**2}


@contextmanager
def _saving_to(folder: str | None) -> Iterator[None]:
    """On a full disk, clear the half-written checkpoint, and say that earlier ones still serve."""
    try:
        yield
    except Exception as error:  # torch and safetensors each have their own types for these
        is_write_error = re.search(r"os error|inline_container|PytorchStreamWriter", str(error))
        if folder is None or not (isinstance(error, OSError) or is_write_error):
            raise
        for path in Path(folder).glob("checkpoint-*"):
            if not _is_whole(path):
                shutil.rmtree(path, ignore_errors=True)
        raise CatError(
            f"Cannot write a checkpoint to {folder}. ({first_line(error)}) Make room, and run the "
            "same command again: it resumes from the last whole one."
        ) from error


def _is_whole(checkpoint: Path) -> bool:
    with suppress(OSError, ValueError):  # Trainer writes this file last
        return bool(json.loads((checkpoint / "trainer_state.json").read_bytes()))
    return False


def _last_checkpoint(folder: Path, settings: Settings, *parts: Examples) -> str | None:
    """The last whole checkpoint in the folder, provided that this very run left it there."""
    made_from = (settings, [(part.sequences, part.targets.tolist()) for part in parts])
    stamp, expected = folder / "run.sha256", hashlib.sha256(repr(made_from).encode()).hexdigest()
    saved = sorted(
        filter(_is_whole, folder.glob("checkpoint-*")), key=lambda p: int(p.name.partition("-")[2])
    )
    if saved and not (stamp.exists() and stamp.read_text() == expected):
        raise CatError(f"{folder} holds checkpoints of other data or settings. Choose another.")
    if not saved and state().is_main_process:
        with atomic_file(stamp) as draft:
            draft.write_text(expected)
    return str(saved[-1]) if saved else None


def loop_arguments(model: BertWithDomainCNN, settings: Settings) -> dict[str, object]:
    """What the settings say of `CatTrainingArguments`."""
    rate = FULL_RATE if model.adapters is None else ADAPTER_RATE
    rate = LORA_RATE if settings.lora_rank else rate
    chosen = {name: getattr(settings, setting) for name, setting in SETTING_OF.items()}
    chosen["learning_rate"] = settings.learning_rate or rate
    return {name: value for name, value in chosen.items() if value is not None}


def _arguments(
    model: BertWithDomainCNN, settings: Settings, folder: str, eval_on_start: bool
) -> CatTrainingArguments:
    chosen: dict[str, Any] = loop_arguments(model, settings)
    return CatTrainingArguments(
        output_dir=folder,
        mode="joint",
        seed=settings.seed,
        bf16=has_bf16(),
        eval_on_start=eval_on_start,
        save_strategy="epoch" if settings.checkpoints else "no",
        save_total_limit=2,
        logging_strategy="no",
        disable_tqdm=True,
        report_to="none",
        **chosen,
    )


@contextmanager
def trainable(model: BertWithDomainCNN, settings: Settings) -> Iterator[None]:
    """Leave only the method's own part of the encoder trainable."""
    if model.adapters is not None:
        for module in model.encoder.modules():
            is_norm = "Norm" in type(module).__name__
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(is_norm)
    if not settings.lora_rank:
        # Beside the published encoder's, token vectors that moved would list every training token.
        table = model.get_input_embeddings()
        with fixed(table.parameters() if table and settings.redacts else ()):
            yield
        return
    from peft import LoraConfig, get_peft_model

    rank = settings.lora_rank
    linear = [
        n
        for n, m in model.encoder.named_modules()
        if isinstance(m, nn.Linear) and "pooler" not in n
    ]
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=linear or "all-linear")
    with_lora = get_peft_model(model.encoder, config)  # in place, so `model` trains it
    for layer in model.encoder.modules():
        if hasattr(layer, "lora_A"):
            layer.register_state_dict_post_hook(_add_merged)
            layer.register_load_state_dict_pre_hook(_drop_merged)
    try:
        yield
    finally:
        with_lora.merge_and_unload().requires_grad_()


@contextmanager
def fixed(parameters: Iterable[nn.Parameter]) -> Iterator[None]:
    trained = [p for p in parameters if p.requires_grad]
    for parameter in trained:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in trained:
            parameter.requires_grad_()


@torch.no_grad()
def _add_merged(layer: Any, weights: Weights, prefix: str, _: object) -> None:
    """With these, a checkpoint opens as an ordinary model too."""
    weights[f"{prefix}weight"] = layer.weight + layer.get_delta_weight("default")
    if layer.bias is not None:
        weights[f"{prefix}bias"] = layer.bias.clone()


def _drop_merged(layer: nn.Module, weights: Weights, prefix: str, *_: object) -> None:
    for name in ("weight", "bias"):
        weights.pop(prefix + name, None)


def _rejoin(sides: list[Ids], config: BertWithDomainCNNConfig) -> Ids:
    if len(sides) == 1:
        return sides[0]
    first, second = sides
    opening = first[: len(first) - len(config.suffix_ids)]
    return (*opening, *config.separator_ids, *second[len(config.prefix_ids) :])


def _collate(rows: list[TrainerRow], pad_id: int) -> dict[str, Tensor]:
    ids, mask = map(torch.from_numpy, pad([row["input_ids"] for row in rows], pad_id))
    others = {
        key: torch.tensor([row[key] for row in rows]) for key in rows[0] if key != "input_ids"
    }
    return {"input_ids": ids, "attention_mask": mask, **others}
