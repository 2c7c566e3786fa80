"""The `transformers.Trainer` front door."""

from hf_cat.trainer.cat_trainer import CatTrainer
from hf_cat.training.encoder.arguments import CatTrainingArguments

__all__ = ["CatTrainer", "CatTrainingArguments"]
