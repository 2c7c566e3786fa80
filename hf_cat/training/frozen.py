"""The frozen stage: fit everything except the encoder."""

from hf_cat.errors import CatError
from hf_cat.model.pooling import LEARNED_POOLINGS
from hf_cat.training.head.learned_pooling import fit_learned_pooling
from hf_cat.training.head.on_dev import fit_on_dev
from hf_cat.training.head.out_of_fold import fit_out_of_fold
from hf_cat.training.run import Run


def fit_frozen(run: Run) -> None:
    if len(run.train) < 2:
        raise CatError("Training needs at least two texts that the tokenizer can tell apart.")
    if run.model.encoder is not None and run.model.config.pooling in LEARNED_POOLINGS:
        fit_learned_pooling(run)
    elif run.settings.head == "dev":
        fit_on_dev(run)
    else:
        fit_out_of_fold(run)
