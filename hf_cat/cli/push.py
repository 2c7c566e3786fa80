from pathlib import Path
from typing import Annotated

import typer

from hf_cat.cli import flags, printing


def push(
    model: flags.Model,
    repo_id: Annotated[str, typer.Argument(help="Such as your-name/your-model.")],
    private: Annotated[
        bool, typer.Option("--private/--public", help="Who can see a new repository.")
    ] = True,
    card: Annotated[
        Path | None, typer.Option(help="A Markdown file to upload in place of the generated card.")
    ] = None,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Upload a model and its card to the Hub, with the token of `hf auth login` or HF_TOKEN."""
    from hf_cat.hub.card import CARD, has_own_card
    from hf_cat.hub.push import check_push, push_model

    check_push(repo_id, card)
    if card is None and has_own_card(model):
        printing.note(f"Your own {CARD} stays here. To upload it, give it as --card.")
    from hf_cat.hub.checkpoint import load_checkpoint

    loaded = load_checkpoint(model, trust_remote_code=trust_remote_code)
    commit = push_model(loaded, repo_id, private=private, card=card)
    if as_json:
        printing.say_json({"url": str(commit.repo_url), "commit": commit.oid})
    else:
        printing.say(f"Pushed to {commit.repo_url}")
