"""Upload a model to the Hub."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, constants
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from hf_cat.errors import CatError
from hf_cat.hub.card import CARD, write_card
from hf_cat.hub.loading import load_model
from hf_cat.hub.model_files import MODEL_FILES

if TYPE_CHECKING:
    from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig

TIMEOUT_SECONDS = 10


def push_model(
    model: "BertWithDomainCNN",
    repo_id: str,
    *,
    private: bool | None = True,
    token: str | bool | None = None,
    card: str | Path | None = None,
    tags: str | Sequence[str] | None = None,
    commit_message: str | None = None,
    commit_description: str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    max_shard_size: int | str | None = None,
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
    tags = [tags] if isinstance(tags, str) else tags or ()
    with _plain_errors(repo_id), TemporaryDirectory() as scratch:
        # First, so that a bad shard size or a full disk leaves no empty repository.
        model.save_pretrained(scratch, max_shard_size=max_shard_size or "50GB")
        repo_id = open_repository(repo_id, private, token, model.config)
        if revision and not revision.startswith("refs/pr/"):
            # A pull request needs no right to write, which making a branch does.
            with suppress(HfHubHTTPError) if create_pr else nullcontext():
                api.create_branch(repo_id, branch=revision, exist_ok=True)
        write_card(model.config, scratch, repo_id, [*(model.model_tags or ()), *tags])
        files = {file.name: file for file in Path(scratch).iterdir() if file.is_file()}
        if card is not None:
            files[CARD] = Path(card)
        present = api.list_repo_files(repo_id, revision=revision)
        earlier = set(filter(MODEL_FILES.fullmatch, present))
        return api.create_commit(
            repo_id,
            [
                *(CommitOperationDelete(name) for name in sorted(earlier - files.keys())),
                *(CommitOperationAdd(name, file) for name, file in sorted(files.items())),
            ],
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


def open_repository(
    repo_id: str,
    private: bool | None,
    token: str | bool | None,
    config: "BertWithDomainCNNConfig | None" = None,
) -> str:
    """Create the repository if it is new, and give its full id. Only False makes it public.

    :param config: Of the model that will go there, which may not be fit for a public one.
    """
    api, private = HfApi(token=token), private is not False
    if config and not private:
        check_fit_to_publish(config)
    with _plain_errors(repo_id):
        # The calls that write have no time limit, so a silent Hub is found out with one that has.
        with suppress(HfHubHTTPError):
            api.model_info(repo_id, timeout=TIMEOUT_SECONDS)
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        is_private = api.model_info(repo_id, timeout=TIMEOUT_SECONDS).private
    if config and not is_private:
        check_fit_to_publish(config)
    if private and not is_private:
        warnings.warn(f"'{repo_id}' already exists and is public. It stays public.", stacklevel=3)
    return repo_id


def check_fit_to_publish(config: "BertWithDomainCNNConfig") -> None:
    if config.exposes_rare_words:
        raise CatError(
            "This model comes from an earlier hf_cat, and the words, names and numbers of its "
            "training texts can be read from its weights. Train a new one from the encoder before "
            "you publish it, or push this one to a private repository."
        )


@contextmanager
def _plain_errors(repo_id: str) -> Iterator[None]:
    try:
        yield
    except CatError:
        raise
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
        said = " ".join((error.server_message or "").split()).rstrip(".")
        if status == 401:
            return (
                "The Hub refused the token (401). Run `hf auth login`, or set HF_TOKEN, "
                "with a token that may write there."
            )
        if status == 403 and not said:
            return (
                "The Hub answered 403 and gave no reason. Check that the token may write, your "
                "rights in that organisation or repository, and your storage quota."
            )
        return f"The Hub answered {status}: {said or detail}."
    # By name, since the Hub's client uses httpx in version 1 and httpx2 in version 2.
    if any(kind.__name__ == "TransportError" for kind in type(error).__mro__):
        return f"The connection to {constants.ENDPOINT} failed ({detail}). Try again."
    return f"{detail}."
