"""Load a pre-trained encoder, and learn what the wrapper needs from its public surface."""

from pathlib import Path
from typing import NamedTuple

import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_TEXT_ENCODING_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForTextEncoding,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import ModelOutput

from .configuration import BertWithDomainCNNConfig, Json
from .custom_code import HOW_TO_TRUST, custom_encoder, describe_code, is_custom
from .errors import CatError
from .recurrent import RecurrentEncoder, RecurrentEncoderConfig
from .repository import Embedding, Repository, default_prompt, read_embedding, read_license
from .tokenizer_steps import after_a_space, in_chat_template, in_lower_case

ALL_STATES = {"output_hidden_states": True, "return_dict": True}
HUB_TIMEOUT_SECONDS = 10


class Pretrained(NamedTuple):
    """An encoder, with all that its repository says about using it."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    embedding: Embedding
    fields: Json  # of the config
    trained_length: int | None  # in tokens, if its authors give it


def empty_encoder(config: BertWithDomainCNNConfig, trust: Json | None = None) -> PreTrainedModel:
    if config.encoder_code:
        return custom_encoder(config, trust)
    own = config.encoder_config
    # Not `isinstance`: as remote code, the config comes from a second copy of these modules.
    if own.model_type == RecurrentEncoderConfig.model_type:
        return RecurrentEncoder(own)
    return _auto_class(own).from_config(own, trust_remote_code=False)


def load_encoder(
    name: str,
    *,
    pooling: str | None = None,
    revision: str | None = None,
    prompt: str | None = None,
    trust_remote_code: bool = False,
) -> Pretrained:
    """The encoder in float32. A `pooling` or a `prompt` replaces the repository's own."""
    if revision is not None and Path(name).exists():
        raise CatError(f"A revision is for an encoder on the Hub, and '{name}' is a folder.")
    repository = Repository(name, revision, needs_absent_hub(name))
    try:
        first, *modules = repository.read("modules.json") or [{"type": "", "path": ""}]
        folder = first["path"]
        if first["type"].endswith("StaticEmbedding"):
            raise _is_static(name)
        encoder, tokenizer = _load(repository, folder, trust_remote_code, pooling == "pooler")
        embedding = Embedding() if pooling else read_embedding(repository, modules)
        settings = repository.read(folder, "sentence_bert_config.json") if modules else {}
        if settings.get("do_lower_case"):
            tokenizer = in_lower_case(tokenizer)
        if prompt is None:
            prompt = default_prompt(repository)
        if "message" in (settings.get("modality_config") or {}):
            tokenizer, prompt = in_chat_template(tokenizer, prompt, settings), ""
        fields: Json = {
            "encoder_revision": repository.commit(folder),
            "encoder_license": read_license(repository),
        }
    except CatError:
        raise
    except Exception as error:  # each library below has its own kinds of error
        reason = why_not_loaded(name, error, repository.offline)
        raise CatError(f"Cannot load the encoder '{name}'. {reason}") from error
    if prompt:
        bare = prompt.removesuffix(" ")
        fields["prompt_ids"] = tokenizer(bare, add_special_tokens=False).input_ids
        if not embedding.include_prompt:  # counted as sentence-transformers counts it
            ids = tokenizer(prompt).input_ids
            fields["pooling_start"] = len(ids) - (ids[-1] in tokenizer.all_special_ids)
        if prompt.endswith(" "):
            tokenizer = after_a_space(tokenizer)
    return Pretrained(encoder, tokenizer, embedding, fields, settings.get("max_seq_length"))


def _load(
    repository: Repository, folder: str, trusted: bool, pooled: bool
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    name, saved = repository.name, repository.read(folder, "config.json")
    if saved.get("model_type") == "model2vec":
        raise _is_static(name)
    if saved.get("model_type") == BertWithDomainCNNConfig.model_type:
        raise CatError(f"'{name}' is a trained hf_cat model. Give the encoder it was built on.")
    has_code = "AutoModel" in saved.get("auto_map", {})
    needs_trust = CatError(f"The encoder '{name}' runs its own code. {HOW_TO_TRUST}")
    if "auto_map" in saved and not trusted and saved.get("model_type") not in CONFIG_MAPPING:
        raise needs_trust
    options = {
        "subfolder": folder,
        "revision": repository.revision,
        "local_files_only": repository.offline,
        "trust_remote_code": trusted,
    }
    config = AutoConfig.from_pretrained(name, **options)
    auto_class = AutoModel if has_code and trusted else _auto_class(config)
    if config.is_encoder_decoder and auto_class is AutoModel:
        raise CatError(f"transformers cannot load the encoder of '{name}' without its decoder.")
    # Splitting keeps a literal "[SEP]" in someone's text from acting as a separator.
    tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True, **options)
    # On a GPU, transformers would otherwise fetch kernels from the Hub, and run them.
    encoder, report = auto_class.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, use_kernels=False, **options
    )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        if has_code and not trusted:  # a stock class of the same name was tried in its place
            raise needs_trust
        raise CatError(f"The encoder '{name}' lacks weights, such as {missing[0]}.")
    if has_no_vocabulary(tokenizer):
        raise CatError(f"The encoder '{name}' lacks its tokenizer files.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if pooled and (report["missing_keys"] or "pooler_output" not in _sample(encoder, tokenizer)):
        raise CatError(f"The encoder '{name}' has no pooler. Choose another pooling.")
    return encoder, tokenizer


def _is_static(name: str) -> CatError:
    return CatError(
        f"'{name}' is a table of static embeddings, as model2vec makes, and hf_cat needs a "
        "transformers encoder. For a model as light, try the cnn method."
    )


def needs_absent_hub(name: str) -> bool:
    """Ask the Hub once. Left to themselves, the libraries retry each file for half a minute."""
    if Path(name).exists():
        return False
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=HUB_TIMEOUT_SECONDS)
    except Exception as error:
        return not isinstance(error, HfHubHTTPError | HFValidationError)
    return False


def why_not_loaded(name: str, error: Exception, offline: bool) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, GatedRepoError | RevisionNotFoundError):
        cause = cause.__cause__
    if isinstance(cause, GatedRepoError):
        return "It is gated. Ask for access on its page on the Hub, and run `hf auth login`."
    if cause:
        return "It has no such revision."
    if "trust_remote_code=True" in str(error):
        return f"It runs its own code. {HOW_TO_TRUST}"
    if isinstance(error, ImportError):
        return f"It needs a package that is not installed. ({first_line(error)})"
    if Path(name).is_file():
        return "It is a file, and a model is a folder."
    if Path(name).exists():
        return f"It is damaged or incomplete. ({first_line(error)})"
    if offline:
        return "There is no such folder or downloaded copy, and the Hub cannot be reached."
    detail = "" if isinstance(error, RepositoryNotFoundError) else f" ({first_line(error)})"
    return f"There is no such folder, and the Hub did not give it. Check the spelling.{detail}"


def has_no_vocabulary(tokenizer: PreTrainedTokenizerBase) -> bool:
    """Without its files, a tokenizer loads all the same, with little but the special tokens."""
    return len(tokenizer) <= len(tokenizer.all_special_ids) + 1


def describe_encoder(
    name: str, encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> Json:
    """The config fields that follow from the encoder and its tokenizer."""
    output = _sample(encoder, tokenizer)
    last = output.last_hidden_state
    depth = sum(states.shape == last.shape for states in output.hidden_states or [last])
    has_code = is_custom(type(encoder)) or is_custom(type(encoder.config))
    return {
        "encoder_config": {**encoder.config.to_dict(), "_name_or_path": ""},
        "encoder_name": None if Path(name).exists() else name,
        "encoder_code": describe_code(encoder) if has_code else [],
        "encoder_size": last.shape[-1],
        "layers": list(range(-depth, 0)),
        **_template(tokenizer),
    }


@torch.no_grad()
def is_causal(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> bool:
    """Whether a token sees nothing after it. Configs have no one way of saying so."""
    ids = torch.tensor([tokenizer("a a a").input_ids] * 2)
    ids[1, 1:] = (ids[1, 1:] + 1) % len(tokenizer)
    output = encoder(input_ids=ids, attention_mask=torch.ones_like(ids), return_dict=True)
    first, second = output.last_hidden_state[:, 0]
    return torch.allclose(first, second, rtol=1e-5, atol=1e-6)


def longest_input(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    positions = getattr(encoder.config, "max_position_embeddings", None)
    if positions is None or not 0 < positions < tokenizer.model_max_length:
        return int(tokenizer.model_max_length)
    return positions - 2  # the tokenizer does not say, and RoBERTa's family reserves two


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


@torch.no_grad()
def _sample(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> ModelOutput:
    return encoder(input_ids=torch.tensor([tokenizer("a")["input_ids"]]), **ALL_STATES)


def _auto_class(config: PreTrainedConfig) -> type[AutoModel | AutoModelForTextEncoding]:
    has_own = type(config) in MODEL_FOR_TEXT_ENCODING_MAPPING
    return AutoModelForTextEncoding if has_own else AutoModel


def _template(tokenizer: PreTrainedTokenizerBase) -> Json:
    """Read the special tokens around one text and between two off a sample of each."""
    text = tokenizer("a", add_special_tokens=False)["input_ids"]
    single, pair = tokenizer("a")["input_ids"], tokenizer("a", "a")
    # Where it parts from an empty text, since a chat template may hold the same word.
    bare = tokenizer("")["input_ids"]
    start = next((i for i, token in enumerate(bare) if token != single[i]), len(bare))
    if not text:
        start = min(1, len(single))
    suffix = single[start + len(text) :]
    second_start = len(pair["input_ids"]) - len(suffix) - len(text)
    return {
        "prefix_ids": single[:start],
        "separator_ids": pair["input_ids"][start + len(text) : second_start],
        "suffix_ids": suffix,
        "pad_token_id": tokenizer.pad_token_id,
        "pair_token_types": any(pair.get("token_type_ids", [])),
    }
