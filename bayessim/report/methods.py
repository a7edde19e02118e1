"""A methods paragraph, from what a fit records about itself."""

from collections.abc import Iterable

from bayessim.features.fit import FeatureFit
from bayessim.posterior.fit import Fit
from bayessim.similarity.kernels import Exponential, HeavyTailed, StudentT
from bayessim.trials.text import counted

KERNELS = {
    Exponential: "an exponential-family kernel, exp(−beta · d^tau) + gamma,",
    StudentT: "a Student-t kernel, (1 + d² / alpha)^(−(alpha + 1) / 2),",
    HeavyTailed: "a heavy-tailed kernel, (kappa + d^tau)^(−alpha),",
}
ROADS_MOZER = (
    "Roads, B. D., and Mozer, M. C. (2019). Obtaining psychological embeddings through joint "
    "kernel and metric learning."
)
KLAUNINGER_EIDENBERGER = (
    "Klauninger, B., and Eidenberger, H. Similarity assessment as a dual process model of "
    "counting and measuring."
)


def paragraph(fit: Fit) -> str:
    trials = fit.trials
    people = f" by {counted(len(trials.participants), 'participant')}" * bool(trials.participants)
    priors = fit.info.get("prior_texts") or fit.model.describe_priors(trials)
    sentences = [
        f"We modelled {counted(len(trials), 'similarity judgment')} of {len(trials.stimuli):,} "
        f"stimuli{people} as Luce choices (Roads and Mozer, 2019).",
        *(_features(fit) if isinstance(fit, FeatureFit) else _embedding(fit)),
        *_participants(fit),
        "Priors and fixed values were as follows.",
        *(f"{name}: {text}." for name, text in priors.items()),
        *_sampling(fit),
    ]
    return " ".join(sentences)


def references(fits: Iterable[Fit]) -> list[str]:
    return [KLAUNINGER_EIDENBERGER] * any(isinstance(f, FeatureFit) for f in fits) + [ROADS_MOZER]


def _embedding(fit: Fit) -> Iterable[str]:
    model, posterior = fit.model, fit.posterior
    space = counted(posterior.sizes["dimension"], "dimension")
    if model.dimensions == "auto":
        space = f"up to {space}, each with a scale that shrinks unless the data use it"
    kernel = KERNELS.get(type(model.kernel), f"the kernel {type(model.kernel).__name__}")
    distance = "Euclidean distance d" if model.kernel.rho == 2 else "Minkowski distance d (rho)"
    yield f"Stimuli were points in {space}, and similarity was {kernel} of their {distance}."
    if model.smoothing:
        yield (
            f"Unlike in that paper, d was smoothed to √(d² + {model.smoothing:g}²), in the "
            "kernel's unit of length."
        )
    own = [
        text
        for name, text in (
            ("attention", "attention weights on the dimensions"),
            ("sensitivity", "sensitivity, a factor on all distances"),
        )
        if name in posterior
    ]
    if own:
        yield f"Each of the {len(fit.groups)} groups had its own {' and its own '.join(own)}."
    if "individual_attention" in posterior:
        yield "Each participant had attention weights of their own."


def _features(fit: FeatureFit) -> Iterable[str]:
    features = counted(fit.model.features.shape[1], "known feature")
    if fit.model.kernel == "city_block":
        yield f"Similarity was exp(−beta · d) + gamma, for a weighted city-block d over {features}."
    else:
        yield (
            f"Similarity was a dual-process kernel (after Klauninger and Eidenberger) over "
            f"{features}: alpha · C + (1 − alpha) · exp(−beta · D) + gamma, for weighted sums C of "
            "common and D of distinctive measures."
        )


def _participants(fit: Fit) -> Iterable[str]:
    if "lapse" in fit.posterior:
        whose = "each participant" if "lapse_location" in fit.posterior else "all trials"
        sharpness = " and a sharpness" * ("sharpness" in fit.posterior)
        yield f"We added a rate of random answers (lapses){sharpness} for {whose}."


def _sampling(fit: Fit) -> Iterable[str]:
    info, sizes, verdict = fit.info, fit.posterior.sizes, fit.diagnose()
    start = ", starting from an earlier fit" if info.get("warm_start") else ""
    yield (
        f"We sampled with Stan's No-U-Turn sampler{start}: {counted(sizes['chain'], 'chain')} of "
        f"{sizes['draw']:,} kept draws after {info['warmup']:,} iterations of warm-up (thinning "
        f"{info['thin']}, target acceptance {info['target_accept']:g}, maximum tree depth "
        f"{info['max_tree_depth']}, {info['engine']} engine, seed {info['seed']})."
    )
    yield from info.get("remedies", [])
    yield f"The chains {'converged' if verdict.converged else 'did NOT converge'}."
    yield verdict.evidence
    yield f"Software: {', '.join(f'{name} {number}' for name, number in info['versions'].items())}."
