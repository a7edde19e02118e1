"""Refusing what a figure cannot show, before anything is drawn."""

from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.errors import InputError
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.fit import Fit

_NEEDS = {
    Estimate: "a fit",
    Fit: "a sampled fit",
    EmbeddingEstimate: "a fit with an embedding",
    EmbeddingFit: "a sampled fit with an embedding",
}


def require(fit: object, kind: type[Estimate], plot: str) -> None:
    if not isinstance(fit, kind):
        raise InputError(
            f"The {plot} plot needs {_NEEDS[kind]}, and this is a {type(fit).__name__}. "
            "Give the result of bs.Model().fit or of bs.load."
        )
