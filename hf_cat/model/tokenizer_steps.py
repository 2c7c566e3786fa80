"""Build into a tokenizer what an encoder's authors do to each text, so that it is saved too."""

from tokenizers import Tokenizer, normalizers, processors
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from .configuration import Json
from .errors import CatError

PLACEHOLDER = "\ue000"  # a private-use character, which no template holds


def in_lower_case(tokenizer: PreTrainedTokenizerBase) -> PreTrainedTokenizerBase:
    return _normalizing(tokenizer, normalizers.Lowercase(), "Some Text")


def after_a_space(tokenizer: PreTrainedTokenizerBase) -> PreTrainedTokenizerBase:
    """In BPE, a word after a space is another token than the same word at a text's start."""
    after, alone = tokenizer(["a text", "text"], add_special_tokens=False).input_ids
    if after[-len(alone) :] == alone:
        return tokenizer
    return _normalizing(tokenizer, normalizers.Prepend(" "), "text")


def in_chat_template(
    tokenizer: PreTrainedTokenizerBase, prompt: str, settings: Json
) -> PreTrainedTokenizerBase:
    """Write each text as a user's message, after the prompt as the system's.

    `settings` are those of `sentence_bert_config.json`.
    """
    is_structured = settings["modality_config"]["message"].get("format") == "structured"
    messages = [
        {"role": role, "content": [{"type": "text", "text": text}] if is_structured else text}
        for role, text in (("system", prompt), ("user", PLACEHOLDER))
        if text
    ]
    options = (settings.get("processing_kwargs") or {}).get("chat_template", {})
    written = tokenizer.apply_chat_template(messages, **options | {"tokenize": False})
    if written.count(PLACEHOLDER) != 1:
        raise CatError("This encoder's chat template does not write a text once, as it is.")
    before, after = written.split(PLACEHOLDER)

    def special(name: str, text: str) -> dict[str, object]:
        ids = tokenizer(text, add_special_tokens=False, split_special_tokens=False).input_ids
        return {"id": name, "ids": ids, "tokens": tokenizer.convert_ids_to_tokens(ids)}

    ends = [special("before", before.removesuffix(" ")), special("after", after)]
    backend = _backend(after_a_space(tokenizer) if before.endswith(" ") else tokenizer)
    backend.post_processor = processors.TemplateProcessing(
        "before $A after", "before $A after before $B after", ends
    )
    return _like(tokenizer, backend)


def _normalizing(
    tokenizer: PreTrainedTokenizerBase, step: normalizers.Normalizer, sample: str
) -> PreTrainedTokenizerBase:
    """The tokenizer with one more step, if that changes the sample's tokens."""
    if tokenizer(step.normalize_str(sample)).input_ids == tokenizer(sample).input_ids:
        return tokenizer
    backend = _backend(tokenizer)
    own = [] if backend.normalizer is None else [backend.normalizer]
    backend.normalizer = normalizers.Sequence([step, *own])
    return _like(tokenizer, backend)


def _backend(tokenizer: PreTrainedTokenizerBase) -> Tokenizer:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise CatError(
            "This encoder's prompt, chat template or lower case needs a tokenizer.json, which it "
            "lacks."
        )
    return Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())


def _like(tokenizer: PreTrainedTokenizerBase, backend: Tokenizer) -> PreTrainedTokenizerBase:
    # A model's own tokenizer class would build its usual steps again when it is loaded.
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_max_length=tokenizer.model_max_length,
        model_input_names=tokenizer.model_input_names,
        split_special_tokens=True,
        **tokenizer.special_tokens_map,
    )
