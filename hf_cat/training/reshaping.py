"""Give a model that is already built the shape that `from_encoder` would have given it."""

from collections.abc import Mapping

from transformers import PreTrainedModel

from hf_cat.errors import CatError
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.model.cnn import TextCNN
from hf_cat.model.head import Head

CNN_PARTS = {"filter_sizes", "ngram_buckets", "ngram_size"}


def shape_changes(model: BertWithDomainCNN, shape: Mapping[str, object]) -> dict[str, object]:
    """The arguments of `from_encoder` that the model does not meet. Adapters of any size do."""
    found = vars(model.config) | {"use_encoder": model.encoder is not None}
    if model.adapters is not None:
        found["adapter_size"] = shape.get("adapter_size")
    return {name: value for name, value in shape.items() if found[name] != value}


def reshape(model: BertWithDomainCNN, shape: Mapping[str, object], seed: int) -> None:
    """Rebuild the model in place, with a new head. Any other weight that still fits is kept."""
    if not (changes := shape_changes(model, shape)):
        return
    config = model.config
    encoder = model.encoder if changes.get("use_encoder", True) else None
    if encoder is None and not changes.get("filter_sizes", config.filter_sizes):
        raise CatError("This method needs the branch that the model was built without.")
    config.update({name: value for name, value in changes.items() if name != "use_encoder"})
    if not config.filter_sizes:
        config.num_words = config.num_pieces = 0
    if "ngram_size" in changes and changes.keys() <= CNN_PARTS and not changes.get("filter_sizes"):
        _change_cnn_parts(model, seed)
    else:
        _rebuild(model, encoder, seed)


def _rebuild(model: BertWithDomainCNN, encoder: PreTrainedModel | None, seed: int) -> None:
    config, device = model.config, model.device
    if encoder is None:
        config.encoder_config, config.encoder_code, config.projection = None, [], []
    old = {k: v for k, v in model.state_dict().items() if not k.startswith("classifier.")}
    kept = {"tokenizer": model.tokenizer}
    if model.adapters is not None:  # they are hooked onto the encoder, so add no more
        kept["adapters"], size, config.adapter_size = model.adapters, config.adapter_size, 0
    with seeded(seed):
        BertWithDomainCNN.__init__(model, config, encoder)
    if "adapters" in kept:
        config.adapter_size = size
    for name, part in kept.items():
        setattr(model, name, part)
    shapes = {name: value.shape for name, value in model.state_dict().items()}
    model.load_state_dict({k: v for k, v in old.items() if shapes.get(k) == v.shape}, strict=False)
    model.to(device).eval()


def _change_cnn_parts(model: BertWithDomainCNN, seed: int) -> None:
    """The default mode does this, so a subclass's layers, hooks and frozen weights must stay."""
    config, device = model.config, model.device
    if model.cnn is not None and config.filter_sizes:
        model.cnn.reset_ngrams(config)
    else:
        model.cnn = TextCNN(config) if config.has_cnn else None
    with seeded(seed):
        model.classifier = Head(model.encoder_width + (model.cnn.size if model.cnn else 0), config)
    model.to(device).eval()
