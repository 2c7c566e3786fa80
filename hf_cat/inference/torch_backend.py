"""Predict with PyTorch. Each distinct text runs once, even where several pairs hold it."""

from functools import partial

from hf_cat.features.branches import model_outputs
from hf_cat.features.sequences import Sequences
from hf_cat.inference.predictor import Backend, Outputs, Predictor, cascaded
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.token_rows import TokenRows
from hf_cat.model import BertWithDomainCNN


def torch_predictor(model: BertWithDomainCNN) -> Predictor:
    spec = ModelSpec.of(vars(model.config))
    backend: Backend = partial(_outputs, model)
    if model.cascade is not None:
        backend = cascaded(partial(_outputs, model.cascade), backend, spec)
    return Predictor(spec, model.tokenizer, backend)


def _outputs(model: BertWithDomainCNN, rows: TokenRows) -> Outputs:
    sequences = Sequences.of(list(rows), model.config)
    logits, embeddings = model_outputs(model, sequences.ids, sequences.of_input)
    familiarity = model.familiarity_of(embeddings).numpy() if model.config.familiarity else None
    return Outputs(logits.numpy(), embeddings.numpy(), familiarity)
