"""Which server is asked, and the only key that it may be sent."""

import os
import re
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import PureWindowsPath
from urllib.parse import urlsplit

from hf_cat.errors import CatError

OPENAI, HUGGING_FACE = "https://api.openai.com", "https://router.huggingface.co"
EXAMPLE_URL = "http://localhost:11434/v1"
CONCURRENCY, MAX_CONCURRENCY = 4, 64
COUNT = 300  # of texts to ask about


@dataclass(frozen=True)
class Endpoint:
    model: str
    base_url: str
    api_key_env: str | None = None
    concurrency: int = CONCURRENCY

    def __post_init__(self) -> None:
        if not (isinstance(self.model, str) and self.model.strip()):
            raise CatError("Name the language model with --llm.")
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise CatError("Run --llm as one process, or each would pay for the same answers.")
        # Neither of these is quoted, since a key may have been pasted there.
        if not _is_plain_url(self.base_url):
            raise CatError(
                f"Give --base-url as the server's address, such as {EXAMPLE_URL}, with no password "
                "or query in it. There is no default. A key goes in the variable of --api-key-env."
            )
        if self.api_key_env is not None and not re.fullmatch(r"[A-Za-z_]\w*", self.api_key_env):
            raise CatError("--api-key-env takes the name of an environment variable, not the key.")
        if not (isinstance(self.concurrency, int) and 1 <= self.concurrency <= MAX_CONCURRENCY):
            raise CatError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")

    @property
    def name(self) -> str:
        """For files and cards. A local server may call its model by a path."""
        is_path = re.match(r"[/~.\\]|[A-Za-z]:[/\\]", self.model)
        return PureWindowsPath(self.model).name if is_path else self.model.strip()

    @property
    def url(self) -> str:
        return self.base_url.rstrip("/").removesuffix("/chat/completions")

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.lower()}"

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ip_address(host).is_loopback or ip_address(host).is_unspecified
        except ValueError:
            return host == "localhost"

    def key(self) -> str:
        """The one that was named, or else a provider's own. Empty for any other host."""
        key = self._stored_key().strip()
        if self.api_key_env and not key:
            raise CatError("The environment variable that --api-key-env names is not set.")
        if not re.fullmatch(r"[!-~]*", key):
            raise CatError("The key has a space or another character that no key has.")
        return key

    def _stored_key(self) -> str:
        if self.api_key_env:
            return os.environ.get(self.api_key_env, "")
        if self.origin == OPENAI:
            return os.environ.get("OPENAI_API_KEY", "")
        if self.origin == HUGGING_FACE:
            from huggingface_hub import get_token

            return get_token() or ""
        return ""


def check_count(count: int) -> None:
    if not (isinstance(count, int) and count >= 1):
        raise CatError(f"The count must be a positive whole number, not {count!r}.")


def _is_plain_url(url: object) -> bool:
    if not (isinstance(url, str) and re.fullmatch(r"https?://[^\s@?#\\]+", url)):
        return False
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
