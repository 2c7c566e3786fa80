from typing import Annotated

import typer
from rich.text import Text

from hf_cat.cli import flags, printing
from hf_cat.data.labelled import Input, as_record, halves
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.explanation import Explanation
from hf_cat.inference.explanation import explain as explain_text

MAX_WORDS_LISTED = 8
# Blue and orange, which colour-blind readers tell apart, from faint to strong.
RAISES = ("black on #d7d7ff", "black on #87afff", "bright_white on #005fd7")
LOWERS = ("black on #ffd7af", "black on #ffaf5f", "bright_white on #d75f00")


def explain(
    model: flags.Model,
    text: Annotated[list[str], typer.Option(help="The text to explain. It can repeat.")],
    text_pair: flags.TextPair = None,
    label: Annotated[
        str | None, typer.Option(help="Explain this label, instead of the likeliest.")
    ] = None,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Show which words are behind a prediction."""
    inputs = flags.typed_inputs(text, text_pair)
    predictor = load_predictor(model, trust_remote_code)
    explained = [(item, explain_text(predictor, item, label)) for item in inputs]
    if as_json:
        records = [_record(*one) for one in explained]
        printing.say_json(records[0] if len(records) == 1 else records)
        return
    for one in explained:
        _show(*one)


def _record(item: Input, explanation: Explanation) -> dict[str, object]:
    return {
        **as_record(item),
        "label": explanation.label,
        "score": explanation.score,
        "words": [word._asdict() for word in explanation.words],
    }


def _show(item: Input, explanation: Explanation) -> None:
    label, score, words = explanation.label, explanation.score, explanation.words
    printing.say(f"Prediction: {score:,.4g}" if label is None else f"{label}: {score:.1%}")
    strongest = max((abs(word.weight) for word in words), default=0)
    lines = [Text(printing.printable(text)) for text in halves(item)]
    for word in words:
        if strongest and (shade := round(len(RAISES) * abs(word.weight) / strongest)):
            style = (RAISES if word.weight > 0 else LOWERS)[shade - 1]
            lines[word.side].stylize(style, word.start, word.end)
    printing.say_styled(Text("\n").join([Text(), *lines, Text()]))
    listed = sorted(words, key=lambda word: -abs(word.weight))[:MAX_WORDS_LISTED]
    printing.say_table(["Word", "Weight"], [(w.word, f"{w.weight:+,.3g}") for w in listed])
    what = "the prediction" if label is None else "this label's score"
    printing.say(
        f"\nA positive weight (blue) raises {what}, and a negative one (orange) lowers it."
    )
