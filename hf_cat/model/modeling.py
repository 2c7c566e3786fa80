"""A pre-trained encoder beside a text-CNN (Garg et al., 2020)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .adapters import attach_adapters
from .building import new_config, seeded
from .cnn import TextCNN
from .configuration import BertWithDomainCNNConfig
from .encoders import empty_encoder, load_encoder
from .errors import CatError
from .head import Head, compare, compared_size, row_losses
from .pooling import build_pooling, pooled_size
from .tokens import Tokens, prepare
from .vocabulary import WordVectors

# A checkpoint's copy of this file has no card writer or uploader beside it, and does without.
IS_INSTALLED = __package__ == "hf_cat.model"
PUSH_OPTIONS = ("private", "token", "commit_message", "create_pr")


@dataclass
class CatOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    sentence_embedding: Tensor | None = None


class BertWithDomainCNN(PreTrainedModel):
    """A linear head over `[encoder's vector, alpha * CNN's vector]`. Either branch may be off.

    Build a new one with `from_encoder`, and open a saved one with `from_pretrained`.
    """

    config_class = BertWithDomainCNNConfig
    accepts_loss_kwargs = False
    supports_gradient_checkpointing = True
    _supports_sdpa = _supports_flash_attn = True

    def __init__(self, config: BertWithDomainCNNConfig, encoder: Any = None) -> None:
        super().__init__(config)
        if config.encoder_config is None and not (config.filter_sizes and config.num_pieces):
            raise CatError(
                "This is not the config of an hf_cat model. To start from a pre-trained encoder, "
                "use BertWithDomainCNN.from_encoder."
            )
        if encoder is None and config.encoder_config is not None:
            encoder = empty_encoder(config.encoder_config)
        self.encoder = encoder
        self.adapters = (
            attach_adapters(encoder, config.adapter_size) if config.adapter_size else None
        )
        self.pooling = build_pooling(config)
        self.cnn = TextCNN(config) if config.filter_sizes else None

        layers = 0 if encoder is None else len(config.layers)
        self.encoder_width = layers * compared_size(pooled_size(config), config)
        cnn_width = 0 if self.cnn is None else compared_size(self.cnn.size, config)
        self.classifier = Head(self.encoder_width + cnn_width, config)

        self.tokenizer: Any = None  # saved with the model when it is known
        config.auto_map = AUTO_MAP
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        """Leave each layer as its own constructor drew it."""

    @classmethod
    def from_encoder(
        cls,
        name: str,
        texts: Iterable[str | Sequence[str]] = (),
        *,
        labels: Iterable[Any] | None = None,
        word_vectors: WordVectors = "encoder",
        use_encoder: bool = True,
        seed: int = 0,
        **config_fields: Any,
    ) -> Self:
        """Build an untrained model, whose `tokenizer` is the encoder's.

        :param name: The encoder's Hub id or folder.
        :param texts: Training texts or pairs, which give the CNN its vocabulary.
        :param labels: Training labels, whose sorted distinct values become the classes. Lists
            make the model multi-label. Otherwise pass `classes`, `id2label` or `num_labels`.
        :param word_vectors: "encoder", "random", or a mapping from words to vectors.
        :param use_encoder: False leaves the CNN alone. `filter_sizes=[]` leaves the encoder alone.
        :param config_fields: Fields of `BertWithDomainCNNConfig`.
        """
        if not use_encoder and not config_fields.get("filter_sizes", True):
            raise CatError("A model needs the encoder or the CNN, and both are turned off.")
        with seeded(seed):
            pooled = config_fields.get("pooling") == "pooler"
            encoder, tokenizer = load_encoder(str(name), pooled=pooled)
            config, vocabulary = new_config(
                str(name), encoder, tokenizer, texts, labels, word_vectors, config_fields
            )
            config.encoder_config = config.encoder_config if use_encoder else None
            model = cls(config, encoder if use_encoder else None)
            if model.cnn is not None and vocabulary is not None:
                vocabulary.fill(model.cnn, encoder.get_input_embeddings().weight)
        model.tokenizer = tokenizer
        return model.eval()

    @classmethod
    def from_pretrained(cls, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """Load as usual, but refuse a checkpoint that would leave any weight random."""
        model, report = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        if missing := sorted(report["missing_keys"]):
            raise CatError(f"The checkpoint is incomplete: it lacks {', '.join(missing[:3])}.")
        return (model, report) if output_loading_info else model

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """Save as usual, with the tokenizer and the card."""
        push = kwargs.pop("push_to_hub", False)
        super().save_pretrained(save_directory, *args, **kwargs)
        if not (kwargs.get("is_main_process", True) and self.should_save_on_this_rank(True)):
            return
        if self.tokenizer is not None:
            self.tokenizer.save_pretrained(save_directory)
        if IS_INSTALLED:
            import_module("hf_cat.hub.card").write_card(self.config, save_directory)
        if push:
            options = {name: kwargs[name] for name in PUSH_OPTIONS if name in kwargs}
            self.push_to_hub(kwargs.get("repo_id", Path(save_directory).name), **options)

    def push_to_hub(self, repo_id: str, *, private: bool = True, **options: Any) -> Any:
        """Upload the model, its tokenizer and its card. A new repository is private by default."""
        if not IS_INSTALLED:
            return super().push_to_hub(repo_id, private=private, **options)
        return import_module("hf_cat.hub.push").push_model(
            self, repo_id, private=private, **options
        )

    def get_input_embeddings(self) -> nn.Module | None:
        return None if self.encoder is None else self.encoder.get_input_embeddings()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        **ignored: Any,
    ) -> CatOutput:
        """Score a batch from the stock tokenizer, of any length and padded on either side."""
        config = self.config
        if attention_mask is None:
            attention_mask = input_ids != config.pad_token_id
        tokens = prepare(input_ids, attention_mask, config)
        encoded = None if self.encoder is None else self.encode(tokens)
        convolved = None if self.cnn is None else self.cnn(tokens.ids, tokens.mask)
        by_input = [
            v if v is None else v.unflatten(0, (-1, config.sides)) for v in (encoded, convolved)
        ]
        logits, embedding = self.score(self.join(*by_input))
        loss = None
        if labels is not None:
            loss = row_losses(logits, labels, config.task).mean() / config.target_scale**2
        return CatOutput(loss=loss, logits=logits, sentence_embedding=embedding)

    def token_states(self, tokens: Tokens) -> list[Tensor]:
        """The encoder's states, [texts, tokens, size], for each layer in use."""
        mask = tokens.mask.long()
        # A text with no tokens at all must still attend to something.
        inputs = {
            "input_ids": tokens.ids,
            "attention_mask": functional.pad(mask[:, 1:], (1, 0), value=1),
        }
        if tokens.types is not None:
            inputs["token_type_ids"] = tokens.types
        layers = self.config.layers
        output = self.encoder(**inputs, output_hidden_states=layers != [-1], return_dict=True)
        if self.config.pooling == "pooler":
            return [output.pooler_output[:, None]]
        return [output.last_hidden_state if i == -1 else output.hidden_states[i] for i in layers]

    def pool(self, states: Sequence[Tensor], mask: Tensor) -> Tensor:
        """One vector for each text and layer: [texts, layers, size]."""
        vectors = torch.stack([self.pooling(layer, mask) for layer in states], dim=1).float()
        return functional.normalize(vectors, dim=2) if self.config.normalize else vectors

    def encode(self, tokens: Tokens) -> Tensor:
        return self.pool(self.token_states(tokens), tokens.mask)

    def join(self, encoded: Tensor | None, convolved: Tensor | None) -> Tensor:
        """The head's features, from each branch's vectors, shaped [inputs, sides, ...]."""
        parts = [] if encoded is None else [compare(encoded, self.config).flatten(1)]
        if convolved is not None:
            parts.append(self.config.alpha * compare(convolved, self.config))
        return torch.cat(parts, dim=1)

    def score(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, or values in the labels' own units, and the sentence embedding."""
        logits, embedding = self.classifier(features.to(self.dtype))
        return logits.float() * self.config.target_scale + self.config.target_mean, embedding


AUTO_MAP = {
    "AutoConfig": "configuration.BertWithDomainCNNConfig",
    "AutoModel": "modeling.BertWithDomainCNN",
    "AutoModelForSequenceClassification": "modeling.BertWithDomainCNN",
}
# Saving then copies this folder into the checkpoint, which opens where hf_cat is not installed.
BertWithDomainCNN.register_for_auto_class("AutoModel")
