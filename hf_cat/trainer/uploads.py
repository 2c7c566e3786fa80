"""Give a `Trainer` hf_cat's cards, and send its every upload through `push_model`.

The stock uploads send the whole output folder, with the user's files and the pickled arguments.
"""

import warnings
from collections.abc import Callable
from copy import deepcopy
from inspect import signature
from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo
from transformers import Trainer, TrainerCallback
from transformers.trainer_utils import HubStrategy, TrainOutput

from hf_cat.errors import CatError
from hf_cat.hub.card import write_card
from hf_cat.hub.push import open_repository, push_model
from hf_cat.training.encoder.trainer import overridden

CARD_OPTIONS = set(signature(Trainer.create_model_card).parameters) - {"self"}
CARD_FACTS = ("name", "tags", "license")  # of a summary, which the user gives and training keeps


class OnSave(TrainerCallback):
    def __init__(self, action: Callable[[], None]) -> None:
        self.action = action

    def on_save(self, *_: object, **__: object) -> None:
        self.action()


class UploadingTrainer(Trainer):
    def train(self, *args: Any) -> TrainOutput:
        uploads = OnSave(self._push_progress)
        if self.args.push_to_hub and self.args.hub_strategy != HubStrategy.END:
            self.add_callback(uploads)
        try:
            with overridden(self.args, hub_strategy=HubStrategy.END):  # no stock uploads
                return super().train(*args)
        finally:
            self.pop_callback(OnSave)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if hasattr(self.model, "peft_config"):  # PEFT adds to a card, or else writes an empty one
            self._write_card(output_dir or self.args.output_dir)
        super().save_model(output_dir, _internal_call)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Write the model's card to `output_dir`. Later cards keep its name, tags and licence."""
        given = signature(super().create_model_card).bind(*args, **kwargs).arguments
        summary, tags = self.model.config.training_summary, given.get("tags") or []
        if tags:
            tags = [*summary.get("tags", []), *([tags] if isinstance(tags, str) else tags)]
            summary["tags"] = list(dict.fromkeys(tags))
        if given.get("model_name"):
            summary["name"] = given["model_name"]
        if given.get("license"):
            summary["license"] = {"license": given["license"]}
        self._write_card(self.args.output_dir)

    def init_hf_repo(self) -> None:
        """Find out before training, not after, that the Hub will refuse the model."""
        if self.is_world_process_zero():
            args = self.args
            self.hub_model_id = open_repository(
                self._repo_id, args.hub_private_repo, args.hub_token, self.model.config
            )

    def push_to_hub(
        self, commit_message: str | None = "End of training", **options: Any
    ) -> CommitInfo | None:
        """Save to `output_dir`, then upload to `hub_model_id`, with the options of the model's."""
        self.create_model_card(**{name: options.pop(name) for name in CARD_OPTIONS & set(options)})
        self.save_model(_internal_call=True)
        options = {k: v for k, v in options.items() if k != "blocking" and v is not None}
        return self._push(commit_message=commit_message, **options)

    def _write_card(self, folder: str) -> None:
        if self.args.should_save:
            Path(folder).mkdir(parents=True, exist_ok=True)
            write_card(self.model.config, folder, tags=self.model.model_tags or ())

    def _push_progress(self) -> None:
        try:
            self._push(commit_message=f"Training in progress, step {self.state.global_step}")
        except CatError as error:  # the training is worth more than one upload
            warnings.warn(str(error), stacklevel=2)

    def _push(self, **options: Any) -> CommitInfo | None:
        args = self.args
        self.callback_handler.on_push_begin(args, self.state, self.control)
        if not self.is_world_process_zero():
            return None
        model = self.model
        if hasattr(model, "merge_and_unload"):  # the Hub gets a whole model, not a PEFT adapter
            model = deepcopy(model).merge_and_unload()
        if model.tokenizer is None:
            model.tokenizer = self.processing_class
        defaults = {
            "repo_id": self._repo_id,
            "private": args.hub_private_repo,
            "token": args.hub_token,
            "revision": args.hub_revision,
        }
        return push_model(model, **defaults | options)

    @property
    def _repo_id(self) -> str:
        return self.args.hub_model_id or Path(self.args.output_dir).absolute().name
