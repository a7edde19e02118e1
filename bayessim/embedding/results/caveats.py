"""Sentences that travel with an answer, because its fit cannot be taken as it is."""

from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.fitting import structure
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.fit import Fit


def verdict_notes(fit: Fit) -> list[str]:
    failed = "The fit did NOT converge, so these figures may be wrong. See fit.diagnose()."
    return [failed] * (not fit.diagnose().converged) + [structure.NOTE] * (not fit.finds_structure)


def circularity_notes(fit: Estimate) -> list[str]:
    """For answers that compare the embedding with what is known about the stimuli."""
    note = (
        "Features informed this fit's prior, which favours them and anything like them here. For "
        "a fair test, use a fit without features."
    )
    return [note] if isinstance(fit, EmbeddingEstimate) and fit.specification.known else []
