"""From token ids to logits. `modeling.py` builds, loads and saves the modules that this runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .cnn import TextCNN
from .familiarity import Familiarity
from .head import Head, compare, row_losses
from .pooling import LEARNED_POOLINGS
from .tokens import Tokens, in_windows, max_windows, prepare, with_prompt


@dataclass
class CatOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    sentence_embedding: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class ForwardPass(PreTrainedModel):
    """What `BertWithDomainCNN` computes."""

    encoder: PreTrainedModel  # None where the CNN is alone
    pooling: nn.Module
    projection: nn.Sequential
    cnn: TextCNN | None
    classifier: Head
    familiarity: Familiarity | None
    cascade: Self | None  # a distilled model, which answers first

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        *,
        row_weights: Tensor | None = None,  # named here, so that `Trainer` keeps that column
        output_hidden_states: bool | None = None,
        **ignored: object,
    ) -> CatOutput:
        """Score a batch from the stock tokenizer, of any length and padded on either side."""
        config = self.config
        if attention_mask is None:
            attention_mask = input_ids != config.pad_token_id
        if output_hidden_states is None:
            output_hidden_states = bool(config.output_hidden_states)
        if self.cascade is None or self.training or output_hidden_states:
            logits, embedding, states = self._run(input_ids, attention_mask, output_hidden_states)
        else:  # the distilled CNN answers where it is sure, and gives every row's embedding
            logits, embedding, states = self.cascade._run(input_ids, attention_mask)
            if (unsure := self._confidence(logits) < config.cascade_threshold).any():
                own_logits, _, _ = self._run(input_ids[unsure], attention_mask[unsure])
                logits = logits.index_put((unsure,), own_logits)
        loss = None
        if labels is not None:
            losses = row_losses(logits, labels, config.task) / config.target_scale**2
            loss = (losses if row_weights is None else losses * row_weights.flatten()).mean()
        return CatOutput(loss, logits, embedding, states)

    def _confidence(self, logits: Tensor) -> Tensor:
        if self.config.task != "multi_label":
            return logits.float().softmax(1).amax(1)
        scores = logits.float().sigmoid()
        is_on = scores >= scores.new_tensor(self.config.thresholds or 0.5)
        return scores.where(is_on, 1 - scores).prod(1)

    def _run(
        self, input_ids: Tensor, mask: Tensor, output_hidden_states: bool = False
    ) -> tuple[Tensor, Tensor, tuple[Tensor, ...] | None]:
        """Both branches and the head: the logits, the sentence embedding and any hidden states."""
        config, tokens = self.config, prepare(input_ids, mask, self.config)
        encoded = convolved = hidden_states = None
        if self.encoder is not None:
            vectors, output = self._read(tokens, output_hidden_states)
            encoded = vectors.unflatten(0, (-1, config.sides))
            if output_hidden_states:  # of each text's first window
                hidden_states = tuple(states[: len(vectors)] for states in output.hidden_states)
        if self.cnn is not None:
            convolved = self.cnn(tokens.ids, tokens.mask).unflatten(0, (-1, config.sides))
        return *self.score(self.join(encoded, convolved)), hidden_states

    def _read(self, tokens: Tokens, all_layers: bool) -> tuple[Tensor, ModelOutput]:
        """Each text's vectors, which are the mean of its windows', and the encoder's output."""
        config = self.config
        # A traced graph must serve every length.
        if not config.window or (
            not torch.jit.is_tracing() and tokens.ids.shape[1] <= config.window
        ):
            output = self._run_encoder(tokens, all_layers)
            return self.pool(self._layers(output), tokens.mask), output
        # Gradients through every window would take several times the memory.
        windows, places, rows = in_windows(tokens, config, first_only=self.training)
        output = self._run_encoder(windows, all_layers)
        vectors = self.pool(self._layers(output), windows.mask)
        shape, index = (max_windows(config), tokens.ids.shape[0]), (places, rows)
        sums = vectors.new_zeros(*shape, *vectors.shape[1:]).index_put(index, vectors).sum(0)
        if config.normalize:
            return functional.normalize(sums, dim=2), output
        counts = vectors.new_zeros(shape).index_put(index, torch.ones_like(places).to(sums))
        return sums / counts.sum(0)[:, None, None], output

    def token_states(self, tokens: Tokens) -> list[Tensor]:
        """The encoder's states, [texts, tokens, size], for each layer in use."""
        return self._layers(self._run_encoder(tokens, all_layers=False))

    def _run_encoder(self, tokens: Tokens, all_layers: bool) -> ModelOutput:
        tokens = with_prompt(tokens, self.config)
        mask = tokens.mask.long()
        # A text with no tokens at all must still attend to something.
        inputs = {
            "input_ids": tokens.ids,
            "attention_mask": functional.pad(mask[:, 1:], (1, 0), value=1),
        }
        if tokens.types is not None:
            inputs["token_type_ids"] = tokens.types
        all_layers = all_layers or self.config.layers != [-1]
        return self.encoder(**inputs, output_hidden_states=all_layers, return_dict=True)

    def _layers(self, output: ModelOutput) -> list[Tensor]:
        config = self.config
        if config.pooling == "pooler":
            return [output.pooler_output[:, None]]
        last = output.last_hidden_state
        layers = [last if i == -1 else output.hidden_states[i] for i in config.layers]
        if config.prompt_ids and config.pooling in LEARNED_POOLINGS:  # these read only the text
            start, end = len(config.prefix_ids), len(config.prefix_ids + config.prompt_ids)
            return [torch.cat([layer[:, :start], layer[:, end:]], dim=1) for layer in layers]
        return layers

    def pool(self, states: Sequence[Tensor], mask: Tensor) -> Tensor:
        """One vector for each text and layer: [texts, layers, size]. The mask is the text's."""
        if self.config.prompt_ids and self.config.pooling not in LEARNED_POOLINGS:
            mask = functional.pad(mask.int(), (len(self.config.prompt_ids), 0), value=1).bool()
        vectors = torch.stack([self.pooling(layer, mask) for layer in states], dim=1)
        vectors = self.projection(vectors).float()
        return functional.normalize(vectors, dim=2) if self.config.normalize else vectors

    def encode(self, tokens: Tokens) -> Tensor:
        return self._read(tokens, all_layers=False)[0]

    def join(self, encoded: Tensor | None, convolved: Tensor | None) -> Tensor:
        """The head's features, from each branch's vectors, shaped [inputs, sides, ...]."""
        parts = [] if encoded is None else [compare(encoded, self.config).flatten(1)]
        if convolved is not None:
            parts.append(self.config.alpha * compare(convolved, self.config))
        return torch.cat(parts, dim=1)

    def score(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, or values in the labels' own units, and the sentence embedding."""
        logits, embedding = self.classifier(features)
        return logits.float() * self.config.target_scale + self.config.target_mean, embedding

    def familiarity_of(self, embedding: Tensor) -> Tensor:
        assert self.familiarity is not None
        features = self.classifier.features_of(embedding.to(self.familiarity.origin.device))
        return self.familiarity(features).to(embedding.device)
