"""Load a pre-trained encoder, and learn what the wrapper needs from its public surface."""

from pathlib import Path
from typing import Any

import torch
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


def empty_encoder(config: PreTrainedConfig) -> PreTrainedModel:
    if isinstance(config, RecurrentEncoderConfig):
        return RecurrentEncoder(config)
    return _auto_class(config).from_config(config)


def load_encoder(name: str) -> tuple[PreTrainedModel, Any]:
    """The encoder in float32, and its tokenizer."""
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        _check_is_encoder(name, config)
        # Splitting keeps a literal "[SEP]" in someone's text from acting as a separator.
        tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True)
        encoder, report = _auto_class(config).from_pretrained(
            name, dtype=torch.float32, output_loading_info=True
        )
    except CatError:
        raise
    except Exception as error:  # each library below has its own kinds of error
        raise CatError(
            f"Cannot load the encoder '{name}'. Check the spelling of the folder or Hub id, and "
            f"that the Hub can be reached. ({first_line(error)})"
        ) from error
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise CatError(f"The encoder '{name}' lacks weights, such as {missing[0]}.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return encoder, tokenizer


def describe_encoder(name: str, encoder: PreTrainedModel, tokenizer: Any) -> dict[str, Any]:
    """The config fields that follow from the encoder and its tokenizer."""
    with torch.no_grad():
        output = encoder(input_ids=torch.tensor([tokenizer("a")["input_ids"]]), **ALL_STATES)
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
