from hf_cat.inference import explanation
from hf_cat.inference.spec import TASKS
from hf_cat.model import configuration, pieces
from hf_cat.training.methods import METHODS
from hf_cat.training.settings import CHOICES


def test_what_is_repeated_to_avoid_importing_torch_is_the_same():
    assert CHOICES["method"] == ("auto", *METHODS)
    assert {kind: task for task, kind in configuration.PROBLEM_TYPES.items()} == TASKS
    assert explanation.UNSPACED == pieces.UNSPACED
    assert CHOICES["pooling"] == configuration.POOLINGS
    assert CHOICES["pair_encoding"] == configuration.PAIR_ENCODINGS
    assert CHOICES["pair_features"] == configuration.PAIR_FEATURES
