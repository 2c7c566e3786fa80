"""From a request's body to its reply."""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from hf_cat.data.labelled import Input
from hf_cat.errors import CatError
from hf_cat.inference.abstaining import UNFAMILIAR, Abstention, have_text
from hf_cat.inference.predictor import Predictor
from hf_cat.inference.scores import decide, to_scores
from hf_cat.inference.tokenization import encoded_length, tokenize
from hf_cat.serving.batcher import MAX_BATCH_TEXTS, Batcher
from hf_cat.serving.gate import LIMITS, read_body
from hf_cat.serving.monitor import Answered
from hf_cat.serving.protocol import Query, TeiQuery, ranked


class TextScores(NamedTuple):
    """One text."""

    logits: np.ndarray
    scores: np.ndarray
    familiarity: float  # 1, for a model that has none
    classes: list[str]


class Classifier:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.spec = predictor, predictor.spec
        self.batcher = Batcher(self._run, is_quick=not self.spec.has_encoder)

    async def __call__(self, request: Request, protocol: type[Query | TeiQuery]) -> JSONResponse:
        query, inputs, abstention = self._parse(await read_body(request), protocol)
        rows = await _unless_gone(request, self.batcher.submit(inputs))
        if not rows:
            return JSONResponse([])
        logits, scores, familiarity, classes = zip(*rows, strict=True)
        has_text, familiar = have_text(inputs), np.array(familiarity)
        undecided = abstention.undecided(has_text, np.array(scores), familiar)
        given = (names for names, abstains in zip(classes, undecided, strict=True) if not abstains)
        request.state.answered = Answered(
            len(rows),
            int(undecided.sum()),
            int((familiar[has_text] < UNFAMILIAR).sum()),
            Counter(name for names in given for name in names),
        )
        rankings = ranked(np.array(logits), undecided, query.options, self.spec)
        return JSONResponse(query.reply(rankings))

    def _parse(
        self, body: bytes, protocol: type[Query | TeiQuery]
    ) -> tuple[Query | TeiQuery, list[Input], Abstention]:
        """Every check comes now, or a request would fail the others in its pass."""
        try:
            query = protocol.model_validate(json.loads(body))
            inputs, options = query.items, query.options
            self.predictor.check(inputs)
            abstention = Abstention.of(self.spec, options.min_confidence, options.min_familiarity)
        except (CatError, ValueError, RecursionError) as problem:
            example = json.dumps(protocol.example(self.spec))
            raise HTTPException(422, f"{_reason(problem)} Send JSON such as {example}.") from None
        if len(inputs) > MAX_BATCH_TEXTS:
            raise HTTPException(413, LIMITS)
        if isinstance(query, TeiQuery) and query.truncate is False and self._cuts(inputs):
            limit = f"The model reads {self.spec.max_tokens} tokens of a text"
            raise HTTPException(413, f"{limit}. Send a shorter one, or leave `truncate` out.")
        return query, inputs, abstention

    def _cuts(self, inputs: Sequence[Input]) -> bool:
        rows = tokenize(inputs, self.predictor.tokenizer, self.spec)
        return any(encoded_length(ids, self.spec) > self.spec.max_tokens for ids in rows)

    def _run(self, inputs: Sequence[Input]) -> list[TextScores]:
        spec, [(logits, _, familiarity)] = self.spec, self.predictor.outputs(inputs)
        scores = to_scores(logits, spec.task)
        classes: list[list[str]] = [[] for _ in inputs]
        if spec.task != "regression":
            for row, column in np.argwhere(decide(scores, spec.task, spec.thresholds)).tolist():
                classes[row].append(str(spec.labels[column]))
        familiar = np.ones(len(inputs)) if familiarity is None else familiarity
        return list(map(TextScores, logits, scores, familiar, classes))


async def _unless_gone(
    request: Request, answer: asyncio.Future[list[TextScores]]
) -> list[TextScores]:
    gone = asyncio.ensure_future(request.receive())  # after the body, only a disconnect can come
    gone.add_done_callback(lambda _: answer.cancel())
    try:
        return await answer
    except asyncio.CancelledError:
        if gone.done():
            raise ClientDisconnect from None
        raise
    finally:
        gone.cancel()


def _reason(problem: Exception) -> str:
    if isinstance(problem, CatError):
        return str(problem)
    if not isinstance(problem, ValidationError):
        return "The body is not valid JSON."
    first = problem.errors()[0]
    place = first["loc"][:1] if first["loc"][:1] == ("inputs",) else first["loc"][:2]
    if place == ("inputs",) and first["type"] != "missing":  # pydantic names each kind it tried
        return "`inputs` has a shape that this route does not take."
    # As JSON, since a client's own key may hold half a character.
    return f"{json.dumps('.'.join(map(str, place)) or 'body')}: {first['msg']}."
