"""Build, load and save a pre-trained encoder beside a text-CNN (Garg et al., 2020)."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch
from huggingface_hub import CommitInfo
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

# Up to 5.9, transformers finds only those files of a checkpoint that this one imports itself.
from .adapters import attach_adapters
from .building import new_config, seeded
from .cnn import TextCNN
from .configuration import PROBLEM_TYPES, BertWithDomainCNNConfig, Task
from .custom_code import save_code
from .encoders import empty_encoder, first_line, load_encoder
from .errors import CatError
from .familiarity import Familiarity
from .forward import ForwardPass
from .head import Head, compared_size
from .ngrams import NGrams  # noqa: F401
from .peft_files import HUB_OPTIONS, is_adapters_base, load_fitted, load_with_peft
from .pieces import Piece  # noqa: F401
from .pooling import build_pooling, build_projection
from .recurrent import RecurrentEncoder  # noqa: F401
from .repository import Repository  # noqa: F401
from .shared_words import shared_features  # noqa: F401
from .tokenizer_steps import in_lower_case  # noqa: F401
from .tokens import Tokens  # noqa: F401
from .vocabulary import WordVectors
from .words import Words  # noqa: F401

EncoderFactory = Callable[[BertWithDomainCNNConfig], PreTrainedModel]
PUSH_OPTIONS = ("private", "token", "commit_message", "create_pr", "max_shard_size")


class Publisher:
    """Adds files to a saved model, and uploads one.

    A checkpoint's copy of this code does only what transformers does. Where hf_cat is installed,
    it replaces `BertWithDomainCNN.publisher` with one that also writes the card.
    """

    def check_folder(self, model: "BertWithDomainCNN", folder: str | Path) -> None:
        pass

    def add_files(self, config: BertWithDomainCNNConfig, folder: str | Path) -> None:
        pass

    def push(self, model: "BertWithDomainCNN", repo_id: str, **options: object) -> CommitInfo:
        return PreTrainedModel.push_to_hub(model, repo_id, **options)


class BertWithDomainCNN(ForwardPass):
    """A linear head over `[encoder's vector, alpha * CNN's vector]`. Either branch may be off.

    Build a new one with `from_encoder`, and open a saved one with `from_pretrained`.
    """

    config_class = BertWithDomainCNNConfig
    publisher = Publisher()
    accepts_loss_kwargs = False
    _differs_from_source = False  # whether loading `name_or_path` would give another model
    supports_gradient_checkpointing = True
    _supports_sdpa = _supports_flash_attn = True

    def __init__(
        self,
        config: BertWithDomainCNNConfig,
        encoder: PreTrainedModel | EncoderFactory | None = None,
    ) -> None:
        super().__init__(config)
        if config.encoder_config is None and not (config.filter_sizes and config.num_pieces):
            raise CatError(
                "This is not the config of an hf_cat model. To start from a pre-trained encoder, "
                "use BertWithDomainCNN.from_encoder."
            )
        if not isinstance(encoder, nn.Module):
            encoder = None if config.encoder_config is None else (encoder or empty_encoder)(config)
        elif config.encoder_code:
            config.encoder_config.classes = [type(encoder.config), type(encoder)]
        self.encoder = encoder
        self.adapters = None
        if config.adapter_size:
            self.adapters = attach_adapters(self.encoder, config.adapter_size)
        self.pooling = build_pooling(config)
        self.projection, self._pooled_size = build_projection(config)
        self.cnn = TextCNN(config) if config.has_cnn else None

        self.classifier = self.new_head()
        self.familiarity = Familiarity(**config.familiarity) if config.familiarity else None
        self.cascade = type(self)(type(config)(**config.cascade)) if config.cascade else None

        self.tokenizer: PreTrainedTokenizerBase = None  # saved with the model when it is known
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
        labels: Iterable[object] | None = None,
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
    def from_pretrained(
        cls, *args: object, output_loading_info: bool = False, **kwargs: Any
    ) -> Any:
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
        if student := (model.cascade or model).cnn:
            student.zero_padding()
        model._differs_from_source = bool(resized) or is_adapters_base(model.config)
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
            task: Task = "regression" if config.num_labels == 1 else "classification"
            config.problem_type = PROBLEM_TYPES[task]

    def set_abstention(self, familiarity: Familiarity | None, min_confidence: float = 0) -> None:
        """What `predict` abstains by. It holds only for the weights that it was fitted to."""
        self.familiarity, self.config.familiarity = None, {}
        self.config.min_confidence = min_confidence
        if familiarity is not None:
            centres, size = familiarity.centres.shape
            shape = {"start": familiarity.columns.start, "size": size, "centres": centres}
            self.familiarity, self.config.familiarity = familiarity.to(self.device), shape

    def load_adapter(
        self,
        peft_model_id: str | None = None,
        adapter_name: str | None = None,
        *args: object,
        **kwargs: Any,
    ) -> object:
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

    def save_pretrained(self, save_directory: str | Path, *args: object, **kwargs: Any) -> None:
        """Save as usual, with the tokenizer and the card."""
        self.publisher.check_folder(self, save_directory)
        push = kwargs.pop("push_to_hub", False)
        self.config.id2label = self.config.id2label  # in case it was edited in place
        super().save_pretrained(save_directory, *args, **kwargs)
        if not self._saves_here(kwargs.get("is_main_process", True)):
            return
        if self.config.encoder_code:
            save_code(self.encoder, save_directory)
        if self.tokenizer is not None:
            self.tokenizer.save_pretrained(save_directory)
        self.publisher.add_files(self.config, save_directory)
        if push:
            options = {name: kwargs[name] for name in PUSH_OPTIONS if name in kwargs}
            self.push_to_hub(kwargs.get("repo_id", Path(save_directory).name), **options)

    def _saves_here(self, is_main_process: bool) -> bool:
        on_this_rank = getattr(self, "should_save_on_this_rank", bool)  # 5.4 lacks it
        return is_main_process and on_this_rank(True)

    def push_to_hub(self, repo_id: str, *, private: bool = True, **options: object) -> CommitInfo:
        """Upload the model, its tokenizer and its card. A new repository is private by default."""
        return self.publisher.push(self, repo_id, private=private, **options)

    def get_input_embeddings(self) -> nn.Module | None:
        return None if self.encoder is None else self.encoder.get_input_embeddings()


AUTO_MAP = {
    "AutoConfig": "configuration.BertWithDomainCNNConfig",
    "AutoModel": "modeling.BertWithDomainCNN",
    "AutoModelForSequenceClassification": "modeling.BertWithDomainCNN",
}
# Saving then copies this folder into the checkpoint, which opens where hf_cat is not installed.
BertWithDomainCNN.register_for_auto_class("AutoModel")
