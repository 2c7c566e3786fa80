"""What `CatTrainer` makes of an evaluation: metrics, and the score on the card."""

import numpy as np
import torch
from transformers.trainer_utils import EvalLoopOutput

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import LabelledTexts, without_overlap
from hf_cat.estimation.calibration import calibrated_losses
from hf_cat.estimation.scored import Scored
from hf_cat.inference.scores import to_scores
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.trainer.rows import truth_of
from hf_cat.training.preparing import token_ids_of
from hf_cat.training.summary import summarise_scores


def has_logits(output: EvalLoopOutput, config: BertWithDomainCNNConfig) -> bool:
    """With labels. `preprocess_logits_for_metrics` may have left something else."""
    is_array = isinstance(output.predictions, np.ndarray) and output.label_ids is not None
    return is_array and output.predictions.shape[1:] == (config.num_labels,)


def calibrated_loss(
    output: EvalLoopOutput,
    rows: list[int] | slice,
    config: BertWithDomainCNNConfig,
    class_weights: torch.Tensor | None,
) -> float:
    logits = torch.as_tensor(output.predictions[rows]).float()
    truth = torch.as_tensor(truth_of(output.label_ids[rows], config)).float()
    weights = torch.ones(len(truth)) if class_weights is None else truth @ class_weights
    losses = calibrated_losses(logits, truth, weights, config.task)
    return float(losses.mean()) / config.target_scale**2


def record_scores(
    model: BertWithDomainCNN, logits: np.ndarray, rows: LabelledTexts, trained_on: Corpus
) -> None:
    """Put the score of the new rows on the card, unless it would pass over some of the labels."""
    new, how = without_overlap(rows, trained_on.labelled), "on the evaluation rows"
    # A decoded text differs from the one that was tokenized, so compare the tokens too.
    config, seen = model.config, set(map(tuple, token_ids_of(trained_on.labelled, model)))
    new = new.where([tuple(ids) not in seen for ids in token_ids_of(new, model)])
    if trained_on.validation and len(without_overlap(new, trained_on.validation)) < len(new):
        how += ", which also chose the epoch"
    if new and (config.task == "regression" or len(new.class_counts) == config.num_labels):
        scores = to_scores(logits[new.rows], config.task)
        scored = Scored(new, scores, config.labels, config.thresholds, how)
        config.training_summary |= summarise_scores(scored)
