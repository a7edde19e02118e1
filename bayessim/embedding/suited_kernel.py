"""What judgments other than choices cannot tell of the kernel, or of sensitivity, is fixed."""

from dataclasses import replace

from bayessim.embedding.options import EmbeddingOptions
from bayessim.errors import InputError
from bayessim.judgments import Arrangements
from bayessim.judgments.mixed import Design, spans
from bayessim.judgments.pairs.pair_values import PairValues
from bayessim.likelihoods.task_part import leading_kind
from bayessim.similarity.kernels import Exponential

BOARD_BETA = 2.0  # in a space of size 1, a typical pair then has a similarity of about 0.06
BOARD_NOTE = (
    "Arrangements alone fix the ratios of distances, but not how fast similarity falls with "
    "distance. The kernel and the size of the space are therefore conventions: interpret the "
    "order of similarities and the coordinates, and not the similarities' values."
)


def tells_sensitivity(study: Design) -> bool:
    """In ratings and matrices, a factor on all distances can hardly be told from the gain, which
    gives a person two modes. A board has a scale of its own."""
    rated = any(isinstance(part, PairValues) for _, part, _ in spans(study))
    return not rated and not isinstance(study, Arrangements)


def suited[O: EmbeddingOptions](options: O, study: Design) -> O:
    """Only choices can tell the floor under similarity, since any other task's offset absorbs it.
    Arrangements do not involve the kernel at all."""
    kernel, lead = options.kernel, leading_kind(study)
    if kernel.rho != 2 and any(isinstance(part, Arrangements) for _, part, _ in spans(study)):
        raise InputError(
            "Arrangements need the Euclidean distance, since a board can show the space from any "
            "side. Leave rho at 2, or fit the other judgments without the arrangements."
        )
    if lead == "trials":
        return options
    fixed = {"gamma": 0.0} if kernel.stan_number == 1 and "gamma" in kernel.priors else {}
    if lead == "arrangements":
        if options.bias:
            raise InputError("Arrangements show no bias for a stimulus. Leave out bias=True.")
        medians = kernel.quantiles()
        fixed = {name: float(medians[name]) for name in kernel.priors} | fixed
        fixed |= {"beta": BOARD_BETA} if isinstance(kernel, Exponential) and not kernel.beta else {}
    return replace(options, kernel=replace(kernel, **fixed)) if fixed else options
