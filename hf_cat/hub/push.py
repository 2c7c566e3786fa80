"""Upload a model to the Hub."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from huggingface_hub import CommitInfo, CommitOperationAdd, HfApi, constants
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import httpx, validate_repo_id

from hf_cat.errors import CatError
from hf_cat.hub.card import CARD, write_card
from hf_cat.hub.loading import load_model

if TYPE_CHECKING:
    from hf_cat.model import BertWithDomainCNN

TIMEOUT_SECONDS = 10


def push_model(
    model: "BertWithDomainCNN",
    repo_id: str,
    *,
    private: bool = True,
    token: str | bool | None = None,
    card: str | Path | None = None,
    tags: Sequence[str] = (),
    commit_message: str | None = None,
    commit_description: str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
) -> CommitInfo:
    """Upload the model, its code, its tokenizer and its card, in one commit.

    The model is saved afresh for this, so nothing else in a user's folder can go with it.

    :param private: For a new repository. An existing one stays as it is.
    :param card: A Markdown file to upload in place of the generated card.
    :param revision: A branch, which is created if need be.
    """
    check_push(repo_id, card)
    model = load_model(model)
    api = HfApi(token=token)
    repo_id = open_repository(repo_id, private, token)
    with _plain_errors(repo_id), TemporaryDirectory() as scratch:
        if revision and not (create_pr or revision.startswith("refs/pr/")):
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        model.save_pretrained(scratch)
        write_card(model.config, scratch, repo_id, [*(model.model_tags or ()), *tags])
        files = {file.name: file for file in Path(scratch).iterdir() if file.is_file()}
        if card is not None:
            files[CARD] = Path(card)
        return api.create_commit(
            repo_id,
            [CommitOperationAdd(name, file) for name, file in sorted(files.items())],
            commit_message=commit_message or "Upload model",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )


def check_push(repo_id: str, card: str | Path | None) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise CatError(f"'{repo_id}' is not a repository id like 'name/model'. {error}") from error
    if card is not None and not Path(card).is_file():
        raise CatError(f"There is no card at {card}.")


def open_repository(repo_id: str, private: bool | None, token: str | bool | None) -> str:
    """Create the repository if it is new, and give its full id. Only False makes it public."""
    api, private = HfApi(token=token), private is not False
    with _plain_errors(repo_id):
        # The calls that write have no time limit, so a silent Hub is found out with one that has.
        with suppress(HfHubHTTPError):
            api.model_info(repo_id, timeout=TIMEOUT_SECONDS)
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        is_private = api.model_info(repo_id, timeout=TIMEOUT_SECONDS).private
    if private and not is_private:
        warnings.warn(f"'{repo_id}' already exists and is public. It stays public.", stacklevel=3)
    return repo_id


@contextmanager
def _plain_errors(repo_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the Hub's client, its transports and the disk each have their own
        raise CatError(
            f"Cannot push to '{repo_id}'. {_reason(error)} The local model is unchanged."
        ) from error


def _reason(error: BaseException) -> str:
    while isinstance(error, RuntimeError) and error.__cause__:  # as a large file's errors come
        error = error.__cause__
    detail = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403):
            return (
                f"The Hub refused the token ({status}). Run `hf auth login`, or set HF_TOKEN, "
                "with a token that may write there."
            )
        return f"The Hub answered {status}: {error.server_message or detail}."
    if isinstance(error, httpx.TransportError):
        return f"The connection to {constants.ENDPOINT} failed ({detail}). Try again."
    return f"{detail}."
