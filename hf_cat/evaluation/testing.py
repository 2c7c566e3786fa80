from dataclasses import replace

from hf_cat.data.labelled import LabelledTexts
from hf_cat.data.splits import without_overlap
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.metrics.scored import score
from hf_cat.training.methods import uses_validation
from hf_cat.training.results import Trained
from hf_cat.training.summary import summarise


def with_test_score(trained: Trained, test: LabelledTexts) -> Trained:
    """Score the finished model on rows that chose nothing, and say if training saw any of them."""
    model, _, result = trained
    fresh, how, notes = without_overlap(test, result.data.labelled), "on the test rows", []
    if result.data.validation and uses_validation(result.settings):
        fresh = without_overlap(fresh, result.data.validation)
    if overlap := len(test) - len(fresh):
        notes.append(
            f"{overlap:,} test rows are also training rows, which flatters the test score."
        )
        how += f", {overlap:,} of which are also training rows"
    scored = score(torch_predictor(model), test, how)
    notes = [*result.notes, *notes, *scored.unseen_notes]
    result = replace(result, test=scored, test_overlap=overlap, notes=notes)
    model.config.training_summary = summarise(result)
    return trained._replace(result=result)
