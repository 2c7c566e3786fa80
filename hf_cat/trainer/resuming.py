"""What a checkpoint needs beside the loop's own state: the model that the run began with.

A resumed run repeats the stages before the loop. On tuned weights they would give another model,
and an estimate from an encoder that has seen the labels.
"""

import json
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from transformers.trainer_utils import get_last_checkpoint

from hf_cat.errors import CatError
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.cnn import TextCNN
from hf_cat.training.architecture import differing
from hf_cat.training.building import reshape
from hf_cat.training.methods import METHODS
from hf_cat.training.results import Weights

START = "start.safetensors"
SHAPE = ("layers", "filter_sizes", "ngram_buckets", "ngram_size")
RESTORED = (*SHAPE, "alpha", "thresholds", "target_mean", "target_scale", "training_summary")


def find_checkpoint(resume_from: str | Path | bool | None, output_dir: str) -> Path | None:
    if not resume_from:
        return None
    folder = get_last_checkpoint(output_dir) if resume_from is True else resume_from
    if folder is None or not Path(folder, "trainer_state.json").is_file():
        raise CatError(f"There is no checkpoint to resume from in {folder or output_dir}.")
    return Path(folder)


@dataclass(frozen=True)
class Snapshot:
    """All of a model that training may change."""

    weights: Weights
    config: dict[str, Any]

    @classmethod
    def of(cls, model: BertWithDomainCNN) -> Self:
        weights = {k: v for k, v in model.state_dict().items() if not k.startswith("encoder.")}
        weights |= {k: v for k, v in model.named_parameters() if v.requires_grad}
        config = {name: deepcopy(getattr(model.config, name)) for name in RESTORED}
        return cls({k: v.detach().cpu().contiguous().clone() for k, v in weights.items()}, config)

    @classmethod
    def at_start(cls, checkpoint: Path) -> Self:
        with safe_open(checkpoint / START, "pt") as file:
            return cls(load_file(checkpoint / START), json.loads(file.metadata()["config"]))

    @classmethod
    def at_step(cls, checkpoint: Path) -> Self:
        """The checkpoint's own model. An adapter's has neither file, and `Trainer` loads it."""
        weights, config = checkpoint / "model.safetensors", checkpoint / "config.json"
        return cls(
            load_file(weights) if weights.exists() else {},
            json.loads(config.read_bytes()) if config.exists() else {},
        )

    def save(self, checkpoint: Path) -> None:
        save_file(self.weights, checkpoint / START, {"config": json.dumps(self.config)})


def restore(model: BertWithDomainCNN, checkpoint: Path, mode: str) -> bool:
    """Put the model back to its run's start or, if that was not saved, to the checkpoint's step.

    Gives whether that leaves it in the middle of a fine-tuning loop.
    """
    fine_tunes = mode in METHODS and METHODS[mode].fine_tunes
    has_start = fine_tunes and (checkpoint / START).exists()
    saved = Snapshot.at_start(checkpoint) if has_start else Snapshot.at_step(checkpoint)
    shape = METHODS[mode].architecture.required_changes(model) if fine_tunes else {}
    shape = {**shape, **{name: saved.config[name] for name in SHAPE if name in saved.config}}
    reshape(model, differing(model, shape), seed=0)
    if model.cnn is not None and "cnn.word_keys" in saved.weights:
        _resize_vocabulary(model, len(saved.weights["cnn.word_keys"]) - 1)
    model.config.update({name: saved.config[name] for name in RESTORED if name in saved.config})
    model.load_state_dict(saved.weights, strict=False)
    return fine_tunes and not has_start


def _resize_vocabulary(model: BertWithDomainCNN, words: int) -> None:
    """The run may have given filters to a model that had only the n-gram path."""
    if model.config.num_words != words:
        model.config.num_words = words
        model.cnn = TextCNN(model.config).to(model.device)
