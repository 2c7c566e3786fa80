"""Send every upload of a `Trainer` through `push_model`.

The stock ones send the whole output folder, with the user's files and the pickled arguments.
"""

import warnings
from copy import deepcopy
from inspect import signature
from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo
from transformers import Trainer
from transformers.trainer_utils import HubStrategy

from hf_cat.errors import CatError
from hf_cat.hub.push import open_repository, push_model

# Accepted as any Trainer accepts them, but an upload always blocks, and writes its own card.
STOCK_OPTIONS = {"blocking", *signature(Trainer.create_model_card).parameters} - {"self", "tags"}


class UploadingTrainer(Trainer):
    def init_hf_repo(self) -> None:
        """Find out before training, not after, that the Hub will refuse the model."""
        if self.is_world_process_zero():
            args = self.args
            self.hub_model_id = open_repository(
                self._repo_id, args.hub_private_repo, args.hub_token
            )

    def push_to_hub(
        self, commit_message: str | None = "End of training", **options: Any
    ) -> CommitInfo | None:
        """Save to `output_dir`, then upload to `hub_model_id`, with the options of the model's."""
        self.save_model(_internal_call=True)
        options = {k: v for k, v in options.items() if k not in STOCK_OPTIONS and v is not None}
        if isinstance(options.get("tags"), str):
            options["tags"] = [options["tags"]]
        return self._push(commit_message=commit_message, **options)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.args.hub_strategy != HubStrategy.END:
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
