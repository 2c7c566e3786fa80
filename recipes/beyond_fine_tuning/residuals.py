import numpy as np

from hf_cat.evaluation.cca import Combine, fit_cca


def cca_residuals(first: np.ndarray, second: np.ndarray, *, regularisation: float) -> Combine:
    """The residues `v - Φᵀ Φ v` of both features, concatenated (appendix A.2).

    This is the paper's formula as written. CCA's Φ is not orthonormal, so a residue is not
    orthogonal to what CCA keeps.
    """
    cca = fit_cca(first, second, regularisation, None)

    def residuals(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # cca-zoo's weights whiten (C + r I) / (1 + r), and the paper's whiten C + r I.
        scale = 1 + regularisation
        centred = first - cca.means_[0], second - cca.means_[1]
        return np.hstack(
            [v - v @ phi @ phi.T / scale for v, phi in zip(centred, cca.weights_, strict=True)]
        )

    return residuals
