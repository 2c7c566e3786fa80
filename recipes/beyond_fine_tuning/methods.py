"""The methods and CNNs that the recipes name, and the settings that decide each one's result."""

from typing import Any, NamedTuple

from hf_cat.training.settings import Settings


class Known(NamedTuple):
    title: str
    has_cnn: bool = False
    tunes: bool = False


# In the order of the tables' rows.
KNOWN = {
    "probe": Known("Encoder, frozen"),
    "finetune": Known("Encoder, fine-tuned", tunes=True),
    "adapter": Known("Adapters", tunes=True),
    "lora": Known("LoRA", tunes=True),
    "bow": Known("Bag of words alone"),
    "cca+bow": Known("CCA, bag of words"),
    "kcca+bow": Known("KCCA, bag of words"),
    "frozen+bow": Known("Concatenated, frozen, bag of words"),
    "cnn": Known("CNN alone", has_cnn=True),
    "cca": Known("CCA", has_cnn=True),
    "residuals": Known("CCA's residuals", has_cnn=True),
    "kcca": Known("KCCA", has_cnn=True),
    "frozen": Known("Concatenated, frozen", has_cnn=True),
    "joint": Known("Concatenated, joint", has_cnn=True, tunes=True),
    "joint-alpha-grid": Known("Concatenated, joint, full α grid", has_cnn=True, tunes=True),
    "joint-untrained-cnn": Known("Concatenated, joint, untrained CNN", has_cnn=True, tunes=True),
}
# CNN-S and CNN-NS start from the recipe's word vectors.
DOMAINS: dict[str, dict[str, Any]] = {
    "cnn-r": {"word_vectors": "random"},
    "cnn-s": {"static_word_vectors": True},
    "cnn-ns": {},
}
TUNING_SETTINGS = {
    "epochs",
    "patience",
    "batch_size",
    "learning_rate",
    "cnn_learning_rate",
    "head_learning_rate",
    "schedule",
    "lora_rank",
    "gradual_unfreezing",
}


def identity_of(method: str, domain: str | None, settings: dict[str, Any]) -> dict[str, Any]:
    """Without the settings that the method ignores, so that changing those reruns nothing."""
    ignored = {"cache"}
    if not KNOWN[method].tunes and not Settings(**settings).learns_pooling:
        ignored |= TUNING_SETTINGS
    if domain in (None, "cnn-r"):
        ignored.add("word_vectors")
    kept = {name: value for name, value in settings.items() if name not in ignored}
    return {"method": method, "domain": domain} | kept
