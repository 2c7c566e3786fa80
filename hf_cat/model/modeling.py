"""A pre-trained encoder beside a text-CNN (Garg et al., 2020)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

# Up to 5.9, transformers finds only those files of a checkpoint that this one imports itself.
from .adapters import attach_adapters
from .building import new_config, seeded
from .cnn import TextCNN
from .configuration import PROBLEM_TYPES, BertWithDomainCNNConfig
from .custom_code import save_code
from .encoders import empty_encoder, first_line, load_encoder
from .errors import CatError
from .familiarity import Familiarity
from .head import Head, compare, compared_size, row_losses
from .ngrams import NGrams  # noqa: F401
from .peft_files import HUB_OPTIONS, is_adapters_base, load_fitted, load_with_peft
from .pieces import Piece  # noqa: F401
from .pooling import LEARNED_POOLINGS, build_pooling, build_projection
from .recurrent import RecurrentEncoder  # noqa: F401
from .repository import Repository  # noqa: F401
from .shared_words import shared_features  # noqa: F401
from .tokenizer_steps import in_lower_case  # noqa: F401
from .tokens import Tokens, in_windows, max_windows, prepare, with_prompt
from .vocabulary import WordVectors
from .words import Words  # noqa: F401

# A checkpoint's copy of this file has no card writer or uploader beside it, and does without.
IS_INSTALLED = __package__ == "hf_cat.model"
PUSH_OPTIONS = ("private", "token", "commit_message", "create_pr", "max_shard_size")


@dataclass
class CatOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    sentence_embedding: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class BertWithDomainCNN(PreTrainedModel):
    """A linear head over `[encoder's vector, alpha * CNN's vector]`. Either branch may be off.

    Build a new one with `from_encoder`, and open a saved one with `from_pretrained`.
    """

    config_class = BertWithDomainCNNConfig
    accepts_loss_kwargs = False
    _left_its_source = False  # whether loading `name_or_path` would give another model
    supports_gradient_checkpointing = True
    _supports_sdpa = _supports_flash_attn = True

    def __init__(self, config: BertWithDomainCNNConfig, encoder: Any = None) -> None:
        super().__init__(config)
        if config.encoder_config is None and not (config.filter_sizes and config.num_pieces):
            raise CatError(
                "This is not the config of an hf_cat model. To start from a pre-trained encoder, "
                "use BertWithDomainCNN.from_encoder."
            )
        if not isinstance(encoder, nn.Module):  # it may be a function that builds one
            encoder = None if config.encoder_config is None else (encoder or empty_encoder)(config)
        elif config.encoder_code:
            config.encoder_config.classes = [type(encoder.config), type(encoder)]
        self.encoder = encoder
        self.adapters = (
            attach_adapters(encoder, config.adapter_size) if config.adapter_size else None
        )
        self.pooling = build_pooling(config)
        self.projection, self._pooled_size = build_projection(config)
        self.cnn = TextCNN(config) if config.has_cnn else None

        self.classifier = self.new_head()
        self.familiarity = Familiarity(**config.familiarity) if config.familiarity else None
        self.cascade = type(self)(type(config)(**config.cascade)) if config.cascade else None

        self.tokenizer: Any = None  # saved with the model when it is known
        config.auto_map = AUTO_MAP
        self.post_init()

    @property
    def encoder_width(self) -> int:
        """How many of the head's features are the encoder's."""
        layers = 0 if self.encoder is None else len(self.config.layers)
        return layers * compared_size(self._pooled_size, self.config)

    def new_head(self) -> Head:
        """An untrained one, for the branches as they are now."""
        cnn_width = 0 if self.cnn is None else compared_size(self.cnn.size, self.config)
        return Head(self.encoder_width + cnn_width, self.config)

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
        revision: str | None = None,
        prompt: str | None = None,
        trust_remote_code: bool = False,
        **config_fields: Any,
    ) -> Self:
        """Build an untrained model, whose `tokenizer` is the encoder's.

        :param name: The encoder's Hub id or folder.
        :param texts: Training texts or pairs, which give the CNN its vocabulary: the words that
            five unrelated rows share, or all of them with `vocabulary="full"`.
        :param labels: Training labels, whose sorted distinct values become the classes. Lists
            make the model multi-label. Otherwise pass `classes`, `id2label` or `num_labels`.
        :param word_vectors: "encoder", "random", or a mapping from words to vectors. The last two
            need a vector for each word, so their vocabulary is full.
        :param use_encoder: False leaves the CNN alone. `filter_sizes=[]` leaves the encoder alone.
        :param revision: A branch, tag or commit of the encoder on the Hub.
        :param prompt: What the encoder reads before each text. By default, its repository's.
        :param trust_remote_code: Whether to run the code that the encoder comes with.
        :param config_fields: Fields of `BertWithDomainCNNConfig`.
        """
        if not use_encoder and not config_fields.get("filter_sizes", True):
            raise CatError("A model needs the encoder or the CNN, and both are turned off.")
        with seeded(seed):
            pretrained = load_encoder(
                str(name),
                pooling=config_fields.get("pooling"),
                revision=revision,
                prompt=prompt,
                trust_remote_code=trust_remote_code,
            )
            config, vocabulary = new_config(
                str(name), pretrained, texts, labels, word_vectors, config_fields
            )
            if not use_encoder:
                config.encoder_config, config.encoder_code, config.projection = None, [], []
            model = cls(config, pretrained.model if use_encoder else None).eval()
            if config.projection:
                model.projection.load_state_dict(pretrained.embedding.weights)
            if model.cnn is not None and vocabulary is not None:
                vocabulary.fill(model.cnn, pretrained.model.get_input_embeddings().weight)
            model.tokenizer = pretrained.tokenizer
            if config.window:  # so that `truncation=True` keeps all that the model reads
                model.tokenizer.model_max_length = config.max_tokens
            if config.encoder_code:
                model._check_opens_again(str(name))
        return model

    @torch.no_grad()
    def _check_opens_again(self, name: str) -> None:
        """An encoder's own code may load in ways that a checkpoint cannot repeat."""
        ids = torch.tensor([self.tokenizer("a few words").input_ids])
        try:
            with TemporaryDirectory() as folder:
                self.save_pretrained(folder)
                again = self.from_pretrained(folder, trust_remote_code=True)
                torch.testing.assert_close(again(ids), self(ids), atol=1e-4, rtol=1e-4)
        except Exception as error:  # such code can raise anything
            raise CatError(
                f"A model on '{name}' would not open again as it was saved, because of that "
                f"encoder's own code. ({first_line(error)})"
            ) from error

    @classmethod
    def from_pretrained(cls, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """Load as usual, but refuse a checkpoint that would leave any weight random."""
        # On a GPU, transformers would otherwise fetch kernels from the Hub, and run them.
        kwargs["use_kernels"] = kwargs.get("use_kernels") or bool(kwargs.get("kernel_config"))
        if kwargs.get("trust_remote_code"):
            hub_options = {name: kwargs[name] for name in HUB_OPTIONS if name in kwargs}
            kwargs["encoder"] = partial(empty_encoder, trust=hub_options)
        model, report = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        if missing := sorted(report["missing_keys"]):
            raise CatError(f"The checkpoint is incomplete: it lacks {', '.join(missing[:3])}.")
        if is_adapters_base(model.config) and not hasattr(model, "peft_config"):
            raise CatError("This model is a PEFT adapter. It needs peft, and the adapter's files.")
        resized = sorted(name for name, *_ in report["mismatched_keys"])
        if others := [name for name in resized if not name.startswith("classifier.linear.")]:
            raise CatError(f"Only the number of labels can change, and this changes {others[0]}.")
        if resized:
            model._reset_head()
        model._left_its_source = bool(resized) or is_adapters_base(model.config)
        return (model, report) if output_loading_info else model

    def _reset_head(self) -> None:
        """Draw a new head, and forget all that was true of the old one."""
        head, config = self.classifier.linear, self.config
        # Not `reset_parameters`, which transformers can turn into a no-op for a loaded layer.
        head.weight.data.normal_(std=0.1 * head.in_features**-0.5)
        head.bias.data.zero_()
        config.thresholds, config.training_summary, config.label_columns = None, {}, []
        config.target_mean, config.target_scale, config.label_codes = 0.0, 1.0, {}
        self.set_abstention(None)
        self.cascade, config.cascade = None, {}
        if config.task != "multi_label":
            task = "regression" if config.num_labels == 1 else "classification"
            config.problem_type = PROBLEM_TYPES[task]

    def set_abstention(self, familiarity: Familiarity | None, min_confidence: float = 0) -> None:
        """What `predict` abstains by. It holds only for the weights that it was fitted to."""
        self.familiarity, self.config.familiarity = None, {}
        self.config.min_confidence = min_confidence
        if familiarity is not None:
            centres, size = familiarity.centres.shape
            shape = {"start": familiarity.columns.start, "size": size, "centres": centres}
            self.familiarity, self.config.familiarity = familiarity.to(self.device), shape

    def familiarity_of(self, embedding: Tensor) -> Tensor:
        assert self.familiarity is not None
        features = self.classifier.features_of(embedding.to(self.familiarity.origin.device))
        return self.familiarity(features).to(embedding.device)

    def load_adapter(
        self,
        peft_model_id: str | None = None,
        adapter_name: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Load as usual, with the adapter's labels and thresholds."""
        renamings = getattr(self, "_weight_conversions", None)
        report = super().load_adapter(peft_model_id, adapter_name, *args, **kwargs)
        self._weight_conversions = renamings  # saving would undo the adapter's, even once merged
        self.set_abstention(None)
        if peft_model_id is not None:
            options = getattr(kwargs.get("load_config"), "download_kwargs", kwargs)
            options = options | (kwargs.get("adapter_kwargs") or {})
            load_fitted(self.config, peft_model_id, options)
            if report.missing_keys:  # transformers 5.15 can skip an adapter's weights
                load_with_peft(self, str(peft_model_id), adapter_name or "default", options)
                report.missing_keys.clear()
        return report

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """Save as usual, with the tokenizer and the card."""
        push = kwargs.pop("push_to_hub", False)
        self.config.id2label = self.config.id2label  # in case it was edited in place
        super().save_pretrained(save_directory, *args, **kwargs)
        if not self._saves_here(kwargs.get("is_main_process", True)):
            return
        if self.config.encoder_code:
            save_code(self.encoder, save_directory)
        if self.tokenizer is not None:
            self.tokenizer.save_pretrained(save_directory)
        if IS_INSTALLED:
            import_module("hf_cat.hub.card").write_card(self.config, save_directory)
            import_module("hf_cat.hub.checkpoint").write_handler(save_directory)
        if push:
            options = {name: kwargs[name] for name in PUSH_OPTIONS if name in kwargs}
            self.push_to_hub(kwargs.get("repo_id", Path(save_directory).name), **options)

    def _saves_here(self, is_main_process: bool) -> bool:
        on_this_rank = getattr(self, "should_save_on_this_rank", bool)  # 5.4 lacks it
        return is_main_process and on_this_rank(True)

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
        *,
        output_hidden_states: bool | None = None,
        **ignored: Any,
    ) -> CatOutput:
        """Score a batch from the stock tokenizer, of any length and padded on either side."""
        config = self.config
        if attention_mask is None:
            attention_mask = input_ids != config.pad_token_id
        if output_hidden_states is None:
            output_hidden_states = config.output_hidden_states
        if self.cascade is None or self.training or output_hidden_states:
            output = self._both_branches(input_ids, attention_mask, bool(output_hidden_states))
        else:
            output = self._cascaded(input_ids, attention_mask)
        if labels is None:
            return output
        assert output.logits is not None
        loss = row_losses(output.logits, labels, config.task).mean() / config.target_scale**2
        return CatOutput(loss=loss, **output)

    def _cascaded(self, input_ids: Tensor, attention_mask: Tensor) -> CatOutput:
        """The distilled CNN answers where it is sure, and gives every row's embedding."""
        assert self.cascade is not None
        config, quick = self.config, self.cascade._both_branches(input_ids, attention_mask, False)
        logits: Any = quick.logits
        if config.task == "multi_label":
            scores = logits.float().sigmoid()
            is_on = scores >= scores.new_tensor(config.thresholds or 0.5)
            confidence = scores.where(is_on, 1 - scores).prod(1)
        else:
            confidence = logits.float().softmax(1).amax(1)
        if (unsure := confidence < config.cascade_threshold).any():
            full = self._both_branches(input_ids[unsure], attention_mask[unsure], False)
            logits = logits.index_put((unsure,), full.logits)
        return CatOutput(logits=logits, sentence_embedding=quick.sentence_embedding)

    def _both_branches(
        self, input_ids: Tensor, mask: Tensor, output_hidden_states: bool
    ) -> CatOutput:
        config, tokens = self.config, prepare(input_ids, mask, self.config)
        encoded = hidden_states = None
        if self.encoder is not None:
            encoded, output = self._read(tokens, output_hidden_states)
            if output_hidden_states:  # of each text's first window
                hidden_states = tuple(states[: len(encoded)] for states in output.hidden_states)
        convolved = None if self.cnn is None else self.cnn(tokens.ids, tokens.mask)
        by_input = [
            v if v is None else v.unflatten(0, (-1, config.sides)) for v in (encoded, convolved)
        ]
        logits, embedding = self.score(self.join(*by_input))
        return CatOutput(logits=logits, sentence_embedding=embedding, hidden_states=hidden_states)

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
        shape = (max_windows(config), tokens.ids.shape[0])
        sums = (
            vectors.new_zeros(*shape, *vectors.shape[1:]).index_put((places, rows), vectors).sum(0)
        )
        if config.normalize:
            return functional.normalize(sums, dim=2), output
        counts = vectors.new_zeros(shape).index_put(
            (places, rows), torch.ones_like(places).to(sums)
        )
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


AUTO_MAP = {
    "AutoConfig": "configuration.BertWithDomainCNNConfig",
    "AutoModel": "modeling.BertWithDomainCNN",
    "AutoModelForSequenceClassification": "modeling.BertWithDomainCNN",
}
# Saving then copies this folder into the checkpoint, which opens where hf_cat is not installed.
BertWithDomainCNN.register_for_auto_class("AutoModel")
