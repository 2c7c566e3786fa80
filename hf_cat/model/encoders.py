"""Load a pre-trained encoder, and learn what the wrapper needs from its public surface."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from transformers import (
    MODEL_FOR_TEXT_ENCODING_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForTextEncoding,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
)

from .configuration import BertWithDomainCNNConfig
from .errors import CatError
from .recurrent import RecurrentEncoder, RecurrentEncoderConfig

ALL_STATES = {"output_hidden_states": True, "return_dict": True}
HUB_TIMEOUT_SECONDS = 10


def empty_encoder(config: PreTrainedConfig) -> PreTrainedModel:
    # Not `isinstance`: as remote code, the config comes from a second copy of these modules.
    if config.model_type == RecurrentEncoderConfig.model_type:
        return RecurrentEncoder(config)
    return _auto_class(config).from_config(config)


def load_encoder(name: str, *, pooled: bool = False) -> tuple[PreTrainedModel, Any]:
    """The encoder in float32, and its tokenizer. It may lack a pooler unless it is `pooled`."""
    offline = needs_absent_hub(name)
    options = {"local_files_only": offline, "trust_remote_code": False}
    try:
        config = AutoConfig.from_pretrained(name, **options)
        _check_is_encoder(name, config)
        # Splitting keeps a literal "[SEP]" in someone's text from acting as a separator.
        tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True, **options)
        encoder, report = _auto_class(config).from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **options
        )
    except CatError:
        raise
    except Exception as error:  # each library below has its own kinds of error
        reason = why_not_loaded(name, error, offline)
        raise CatError(f"Cannot load the encoder '{name}'. {reason}") from error
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise CatError(f"The encoder '{name}' lacks weights, such as {missing[0]}.")
    if has_no_vocabulary(tokenizer):
        raise CatError(f"The encoder '{name}' lacks its tokenizer files.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if pooled and (report["missing_keys"] or "pooler_output" not in _sample(encoder, tokenizer)):
        raise CatError(f"The encoder '{name}' has no pooler. Choose another pooling.")
    return encoder, tokenizer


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
    if Path(name).is_file():
        return "It is a file, and a model is a folder."
    if Path(name).exists():
        return f"It is damaged or incomplete. ({first_line(error)})"
    if offline:
        return "There is no such folder or downloaded copy, and the Hub cannot be reached."
    return (
        "There is no such folder, and the Hub did not give it. Check the spelling. "
        f"({first_line(error)})"
    )


def has_no_vocabulary(tokenizer: Any) -> bool:
    """Without its files, a tokenizer loads all the same, with little but the special tokens."""
    return len(tokenizer) <= len(tokenizer.all_special_ids) + 1


def describe_encoder(name: str, encoder: PreTrainedModel, tokenizer: Any) -> dict[str, Any]:
    """The config fields that follow from the encoder and its tokenizer."""
    output = _sample(encoder, tokenizer)
    last = output.last_hidden_state
    depth = sum(states.shape == last.shape for states in output.hidden_states or [last])
    return {
        "encoder_config": {**encoder.config.to_dict(), "_name_or_path": ""},
        "encoder_name": None if Path(name).exists() else name,
        "encoder_size": last.shape[-1],
        "layers": list(range(-depth, 0)),
        **_template(tokenizer),
    }


def longest_input(encoder: PreTrainedModel, tokenizer: Any) -> int:
    positions = getattr(encoder.config, "max_position_embeddings", None)
    if positions is None or not 0 < positions < tokenizer.model_max_length:
        return int(tokenizer.model_max_length)
    return positions - 2  # the tokenizer does not say, and RoBERTa's family reserves two


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


@torch.no_grad()
def _sample(encoder: PreTrainedModel, tokenizer: Any) -> Any:
    return encoder(input_ids=torch.tensor([tokenizer("a")["input_ids"]]), **ALL_STATES)


def _auto_class(config: PreTrainedConfig) -> Any:
    has_own = type(config) in MODEL_FOR_TEXT_ENCODING_MAPPING
    return AutoModelForTextEncoding if has_own else AutoModel


def _check_is_encoder(name: str, config: PreTrainedConfig) -> None:
    if config.model_type == BertWithDomainCNNConfig.model_type:
        raise CatError(f"'{name}' is a trained hf_cat model. Give the encoder it was built on.")
    if config.is_encoder_decoder and _auto_class(config) is AutoModel:
        raise CatError(f"transformers cannot load the encoder of '{name}' without its decoder.")


def _template(tokenizer: Any) -> dict[str, Any]:
    """Read the special tokens around one text and between two off a sample of each."""
    text = tokenizer("a", add_special_tokens=False)["input_ids"]
    single, pair = tokenizer("a")["input_ids"], tokenizer("a", "a")
    start = single.index(text[0]) if text else min(1, len(single))
    suffix = single[start + len(text) :]
    second_start = len(pair["input_ids"]) - len(suffix) - len(text)
    return {
        "prefix_ids": single[:start],
        "separator_ids": pair["input_ids"][start + len(text) : second_start],
        "suffix_ids": suffix,
        "pad_token_id": tokenizer.pad_token_id,
        "pair_token_types": any(pair.get("token_type_ids", [])),
    }
