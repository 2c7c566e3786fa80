"""Give the model its card, its handler and `push_model`, which its own folder cannot import.

`hf_cat` imports this once the model is imported. The rest of `hub` may be half-imported then, and
is slow to import, so each method imports what it needs.
"""

from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo

from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.modeling import Publisher


class HubPublisher(Publisher):
    def add_files(self, config: BertWithDomainCNNConfig, folder: str | Path) -> None:
        from hf_cat.hub.card import write_card
        from hf_cat.hub.checkpoint import write_handler

        write_card(config, folder)
        write_handler(folder)

    def push(self, model: BertWithDomainCNN, repo_id: str, **options: Any) -> CommitInfo:
        from hf_cat.hub.push import push_model

        return push_model(model, repo_id, **options)


BertWithDomainCNN.publisher = HubPublisher()
