"""What `train` adds to the pipeline's result."""

from dataclasses import dataclass, field, replace

from hf_cat.files.inputs import Inputs
from hf_cat.metrics.baseline import with_warning_first
from hf_cat.training.results import TrainingResult


@dataclass(frozen=True)
class TrainingRun(TrainingResult):
    input_files: Inputs = field(default=(), repr=False)  # which a report must not replace

    @classmethod
    def of(cls, result: TrainingResult, inputs: Inputs) -> "TrainingRun":
        return replace(
            cls(**vars(result)),
            input_files=inputs,
            estimate=result.estimate and replace(result.estimate, input_files=inputs),
            test=result.test and replace(result.test, input_files=inputs),
            notes=with_warning_first(result.notes, result.test or result.estimate),
        )
