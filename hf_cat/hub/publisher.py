"""Give the model its card and `push_model`, which its own folder cannot import.

`hf_cat` imports this once the model is imported. The rest of `hub` may be half-imported then, and
is slow to import, so each method imports what it needs.
"""

from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo

from hf_cat.files.inputs import check_inputs_survive, input_files
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.modeling import Publisher


class HubPublisher(Publisher):
    def check_folder(self, model: BertWithDomainCNN, folder: str | Path) -> None:
        """Refuse the folder that `from_encoder` read the encoder from."""
        if source := getattr(model.encoder, "name_or_path", ""):
            encoder = input_files(Path(source, "config.json"))
            check_inputs_survive(folder, [Path(folder, "config.json")], encoder)

    def add_files(self, config: BertWithDomainCNNConfig, folder: str | Path) -> None:
        from hf_cat.hub.card import write_card

        write_card(config, folder)

    def push(self, model: BertWithDomainCNN, repo_id: str, **options: Any) -> CommitInfo:
        from hf_cat.hub.push import push_model

        return push_model(model, repo_id, **options)


BertWithDomainCNN.publisher = HubPublisher()
