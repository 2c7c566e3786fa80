import os
from pathlib import Path


def cache_folder() -> Path:
    from huggingface_hub.constants import HF_HOME

    return Path(os.environ.get("HF_CAT_CACHE") or Path(HF_HOME, "hf_cat"))
