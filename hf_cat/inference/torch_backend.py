"""Predict with PyTorch. Each distinct text runs once, even where several pairs hold it."""

from collections.abc import Sequence

from hf_cat.compute.batching import Ids
from hf_cat.compute.branches import model_outputs
from hf_cat.compute.sequences import Sequences
from hf_cat.inference.predictor import Outputs, Predictor
from hf_cat.inference.spec import ModelSpec
from hf_cat.model import BertWithDomainCNN


def torch_predictor(model: BertWithDomainCNN) -> Predictor:
    def backend(token_ids: Sequence[Ids]) -> Outputs:
        sequences = Sequences.of(token_ids, model.config)
        logits, embeddings = model_outputs(model, sequences.ids, sequences.of_input)
        return Outputs(logits.numpy(), embeddings.numpy())

    return Predictor(ModelSpec.of(vars(model.config)), model.tokenizer, backend)
