from dataclasses import replace

from hf_cat.data.labelled import LabelledTexts, without_overlap
from hf_cat.data.near_duplicates import characters_within
from hf_cat.estimation.classes import remarks_on
from hf_cat.estimation.scored import score
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.labellers import labellers_of, notes_on_labellers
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
    seen = replace(result.data, compared_characters=characters_within(model.config.max_tokens))
    if result.settings.group_near_duplicates and (alike := seen.has_seen(fresh.inputs).sum()):
        notes.append(
            f"{alike:,} test rows are near-duplicates of training rows, which flatters the "
            "score unless new texts will be too."
        )
    scored = score(torch_predictor(model), test, how)
    if scored.cut:
        notes += [f"Test: {note}" for note in scored.cut.notes]
    is_balanced = bool(result.settings.class_weight)
    # The test rows' remarks replace the estimate's.
    earlier = remarks_on(result.estimate, is_balanced) if result.estimate else []
    labellers = result.labellers
    weights = {one.name: one.weight for one in labellers if one.weight}
    on_test = labellers_of(result.data, weights, scored)
    if any(one.scored for one in on_test):
        earlier += notes_on_labellers(labellers, result.estimate)
        labellers, notes = on_test, notes_on_labellers(on_test, scored) + notes
    notes = [
        *(x for x in result.notes if x not in earlier),
        *notes,
        *remarks_on(scored, is_balanced),
    ]
    result = replace(result, test=scored, test_overlap=overlap, labellers=labellers, notes=notes)
    model.config.training_summary = summarise(result)
    return trained._replace(result=result)
