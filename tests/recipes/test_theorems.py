import json

import pytest

from recipes.beyond_fine_tuning.theorems import check_theorem_1, check_theorem_2


def test_theorem_1_holds_on_random_instances():
    result = check_theorem_1(100, seed=0)
    assert json.loads(json.dumps(result)) == result
    assert (result["holds"], result["violations"]) == (True, 0)
    assert 0.1 < result["largest_share_of_bound"] <= 1


def test_a_bound_that_ignores_the_weights_is_caught():
    result = check_theorem_1(100, seed=0, bound=lambda sigma, weights: sigma)
    assert not result["holds"]
    assert result["violations"] > 0


@pytest.mark.parametrize("seed", range(3))
def test_theorem_2_leaves_cca_at_chance(seed):
    pytest.importorskip("cca_zoo")
    result = check_theorem_2(2000, 8, seed)
    assert json.loads(json.dumps(result)) == result
    assert result["concatenation_accuracy"] > 0.99
    assert result["cca_accuracy"] == pytest.approx(0.5, abs=0.04)
    assert result["smallest_correlation"] > 0.999
