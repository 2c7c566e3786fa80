"""Bidirectional recurrent sentence encoders, in the shape of a transformers model.

InferSent: Conneau et al., 2017.
GenSen: Subramanian et al., 2018.
"""

from dataclasses import field

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.utils import can_return_tuple

CELLS = {"lstm": nn.LSTM, "gru": nn.GRU}


class RecurrentEncoderConfig(PreTrainedConfig):
    """One or more networks that read the same words, and whose outputs are joined."""

    model_type = "hf_cat_recurrent"
    sentence_pooling = "pooler"  # tells a wrapper where to find the sentence vector

    vocab_size: int = 4
    cell: str = "lstm"
    pooling: str = "max"

    # One entry for each network.
    word_sizes: list[int] = field(default_factory=lambda: [300])
    state_sizes: list[int] = field(default_factory=lambda: [2048])  # in each direction
    depths: list[int] = field(default_factory=lambda: [1])

    fixed_words: bool = True
    skipped_token_ids: list[int] = field(default_factory=list)
    eos_token_id: int = 2  # read in place of a text that has only skipped tokens

    def __post_init__(self, **kwargs: object) -> None:
        if self.cell not in CELLS or self.pooling not in ("max", "last"):
            raise ValueError(
                "The cell must be 'lstm' or 'gru' and the pooling 'max' or 'last', "
                f"not {self.cell!r} and {self.pooling!r}."
            )
        super().__post_init__(**kwargs)

    @property
    def hidden_size(self) -> int:
        return 2 * sum(self.state_sizes)


class RecurrentEncoder(PreTrainedModel):
    config_class = RecurrentEncoderConfig
    _supports_sdpa = True  # it has no attention, so a wrapper's request for it does no harm

    def __init__(self, config: RecurrentEncoderConfig) -> None:
        super().__init__(config)
        # Each network has its own columns of the one table.
        self.embeddings = nn.Embedding(config.vocab_size, sum(config.word_sizes))
        if config.fixed_words:
            # As a buffer it stays fixed even when a trainer unfreezes every parameter.
            weight = self.embeddings.weight.detach()
            del self.embeddings.weight
            self.embeddings.register_buffer("weight", weight)
        shapes = zip(config.word_sizes, config.state_sizes, config.depths, strict=True)
        self.networks = nn.ModuleList(
            CELLS[config.cell](*shape, batch_first=True, bidirectional=True) for shape in shapes
        )
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        """Leave each layer as its own constructor drew it."""

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **ignored: object,
    ) -> BaseModelOutputWithPooling:
        """Encode a batch. Padding and skipped tokens are never read, and their states are zero."""
        is_read = ~torch.isin(input_ids, input_ids.new_tensor(self.config.skipped_token_ids))
        if attention_mask is not None:
            is_read &= attention_mask.bool()
        read_first = (~is_read).long().argsort(dim=1, stable=True)
        ids = input_ids.masked_fill(~is_read, self.config.eos_token_id).gather(1, read_first)
        lengths = is_read.sum(1).clamp(min=1)

        words = self.embeddings(ids).split(self.config.word_sizes, dim=2)
        outputs = [_run(*pair, lengths) for pair in zip(self.networks, words, strict=True)]
        pool = _maximum if self.config.pooling == "max" else _final_states
        sentence = torch.cat([pool(output, lengths) for output in outputs], dim=1)

        rows = torch.arange(len(ids), device=ids.device)[:, None]
        states = torch.cat(outputs, dim=2)[rows, read_first.argsort(dim=1)] * is_read[..., None]
        return BaseModelOutputWithPooling(
            last_hidden_state=states,
            pooler_output=sentence,
            hidden_states=(states,) if output_hidden_states else None,
        )


def _run(network: nn.Module, words: Tensor, lengths: Tensor) -> Tensor:
    packed = pack_padded_sequence(words, lengths.cpu(), batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(network(packed)[0], batch_first=True, total_length=words.shape[1])[0]


def _maximum(states: Tensor, lengths: Tensor) -> Tensor:
    is_padding = torch.arange(states.shape[1], device=states.device) >= lengths[:, None]
    return states.masked_fill(is_padding[..., None], -torch.inf).amax(1)


def _final_states(states: Tensor, lengths: Tensor) -> Tensor:
    """Where each direction ends, with the backward one first as GenSen has it."""
    forwards, backwards = states.chunk(2, dim=2)
    rows = torch.arange(len(states), device=states.device)
    return torch.cat([backwards[:, 0], forwards[rows, lengths - 1]], dim=1)
