"""Options that several commands share. Each `add_…` has a partner that reads its values."""

import argparse
import re
from collections.abc import Sequence
from typing import Any

from bayessim.cli.destinations import is_saved_fit
from bayessim.cli.feature_files import add_features_option, feature_files
from bayessim.embedding.embedding_model import Model
from bayessim.embedding.parts.feature_tables import FeatureTables
from bayessim.errors import InputError
from bayessim.inference.settings import SAMPLERS
from bayessim.judgments.kinds import KINDS
from bayessim.likelihoods.category_options import MODELS
from bayessim.similarity.kernels import KERNELS, Kernel
from bayessim.similarity.priors import Prior

PAPER = {"lapse": False, "smoothing": 0.0, "sensitivity": False}
MODEL_OPTIONS = (
    "attention",
    "places",
    "lapse",
    "sharpness",
    "guessing",
    "sensitivity",
    "smoothing",
    "max_dimensions",
    "covariates",
    "bias",
    "categories",
)
SAMPLER_OPTIONS = (
    "seed",
    "sampler",
    "chains",
    "draws",
    "warmup",
    "thin",
    "target_accept",
    "max_tree_depth",
    "engine",
    "cores",
    "progress",
)
_SWITCH = argparse.BooleanOptionalAction


def add_command(
    commands: argparse._SubParsersAction, name: str, summary: str, details: str = ""
) -> argparse.ArgumentParser:
    description = f"{summary[0].upper()}{summary[1:]}. {details}"
    return commands.add_parser(name, help=summary, description=description)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add(
        "--column",
        type=_assignment,
        action="append",
        metavar="YOURS=OURS",
        help="read one of your columns as one of ours, such as target=query, or as ignore; "
        "may be repeated",
    )
    add(
        "--layout",
        metavar="NAME",
        help="how the files are laid out, where they do not show it: "
        + "; ".join(f"for {name}, {', '.join(kind.layouts)}" for name, kind in KINDS.items()),
    )
    add(
        "--where",
        type=_condition,
        action="append",
        metavar="COLUMN=VALUE",
        help="read only the rows with this value, such as phase=test; may be repeated",
    )
    add(
        "--group",
        dest="factors",
        action="append",
        metavar="COLUMN",
        help="the column that names the groups; repeat it to cross several, as in dense/after",
    )
    add(
        "--missing",
        action="append",
        metavar="CODE",
        help="a value that means no answer, such as 99, or none if there is none; may be repeated",
    )
    add("--skip-bad-rows", action="store_true", help="leave out unusable rows, and list them")
    add(
        "--key",
        "--keys",
        type=_assignment,
        action="append",
        metavar="KEY=OPTION",
        help="what an answer means that is a key or a position, such as f=ref1; may be repeated",
    )
    add(
        "--selected-first",
        action="store_true",
        help="confirm that the selected references stand first, whatever other columns hold",
    )
    add("--format", metavar="NAME", help="another name for --layout, for trials")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")


def reading_settings(args: argparse.Namespace, files: Sequence[str]) -> dict[str, Any]:
    """The keywords of `read_trials` for these files."""
    for file in filter(is_saved_fit, files):
        raise InputError(f"{file} is a saved fit. Give a table of trials here.")
    where: dict[str, list[str]] = {}
    for name, value in args.where or ():
        where.setdefault(name, []).append(value)
    return {
        "layout": args.layout,
        "where": {name: own if len(own) > 1 else own[0] for name, own in where.items()},
        "group": args.factors,
        "missing": [] if args.missing == ["none"] else args.missing,
        "columns": _once_each(args.column, "--column") or None,
        "skip_bad_rows": args.skip_bad_rows,
        "format": args.format,
        "sheet": args.sheet,
        "keys": _once_each(args.key, "--key"),
        "selected_first": args.selected_first,
    }


def add_model_options(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """With `several`, --kernel and --dimensions take lists."""
    add = parser.add_argument_group("model").add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend"} if several else {}
    add(
        "--kernel",
        type=lambda name: name.replace("-", "_"),
        choices=KERNELS,
        metavar="NAME",
        help=f"{', '.join(KERNELS)} (default: {'all three' if several else 'exponential'})",
        **many,
    )
    add(
        "--dimensions",
        type=_dimensions,
        metavar="D",
        help="a number, or auto to let the data decide (default: auto)",
        **many,
    )
    add("--max-dimensions", type=int, metavar="D", help="how many dimensions auto may use")
    add(
        "--parameter",
        type=_assignment,
        action="append",
        metavar="NAME=VALUE",
        help="fix a kernel parameter (tau=1) or give it a prior ('rho=Uniform(1,3)'); "
        "may be repeated",
    )
    add(
        "--prior",
        type=_assignment,
        action="append",
        metavar="NAME=PRIOR",
        help="set any prior, as in 'attention_spread=LogNormal(-1,0.5)'; may be repeated",
    )
    add_features_option(add, "what is known about the stimuli, to inform the prior")
    add(
        "--attention",
        choices=("auto", "group", "participant", "none"),
        help="who gets weights of their own on the dimensions (default: auto, which is participant "
        "where every trial names one, and else group)",
    )
    add(
        "--places",
        choices=("auto", "group", "shared"),
        help="whether a stimulus may lie elsewhere for each group (default: auto, which is group "
        "for 2 to 12 groups)",
    )
    add("--covariates", metavar="FILE", help="a table of participants, to explain their attention")
    add("--lapse", action=_SWITCH, help="a rate of random answers for each participant")
    add("--sharpness", action=_SWITCH, help="an exponent on similarity for each participant")
    add("--guessing", action=_SWITCH, help="allow that some people ignored the stimuli")
    add("--sensitivity", action=_SWITCH, help="a factor on distances for each group and person")
    add("--bias", action=_SWITCH, help="a bias for each stimulus (default: none)")
    add("--categories", choices=MODELS, help="the model of category answers (default: exemplar)")
    add("--smoothing", type=float, metavar="LENGTH", help="rounds the kernel's cusp; 0 for none")
    add(
        "--paper",
        default=None,
        action="store_true",
        help="Roads and Mozer's likelihood: --attention group --places shared --no-lapse "
        "--no-sensitivity --smoothing 0",
    )


def models_from(
    args: argparse.Namespace, kernels: Sequence[str], dimensions: Sequence[Any]
) -> dict[str, Model]:
    """A named model for each kernel at each number of dimensions."""
    settings = _given(args, MODEL_OPTIONS)
    if args.attention == "none":
        settings["attention"] = None
    if files := feature_files(args):
        settings["features"] = FeatureTables.read(files)  # once for all models
    settings["priors"] = priors_from(args)
    if args.paper:
        for name, value in (paper := PAPER | {"sharpness": False, "guessing": False}).items():
            if settings.get(name, value) != value:
                raise InputError(f"--paper turns --{name} off. Give one or the other.")
        settings = {"attention": "group", "places": "shared"} | settings | paper
        if args.covariates:
            raise InputError("--paper has no covariates. Give one or the other.")
    models = {}
    for name, kernel in _kernels(kernels, _once_each(args.parameter, "--parameter")).items():
        for count in dimensions:
            own = dict(settings)
            if count != "auto" and "auto" in dimensions:
                own.pop("max_dimensions", None)
            suffix = "" if len(dimensions) == 1 else "-auto" if count == "auto" else f"-{count}d"
            models[name + suffix] = Model(kernel, count, **own)
    return models


def priors_from(args: argparse.Namespace) -> dict[str, Any]:
    priors = _once_each(args.prior, "--prior").items()
    return {name: _number_or_prior(name, x, "--prior") for name, x in priors}


def add_sampler_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sampling").add_argument
    add("--seed", type=int, metavar="N", help="by default a fresh one, which is printed and saved")
    add(
        "--sampler",
        choices=SAMPLERS,
        help="nuts is exact, langevin is fast (default: auto, which takes nuts for small studies)",
    )
    add("--chains", type=int, metavar="N", help="default: 4")
    add("--draws", type=int, metavar="N", help="for each chain (default: as the verdict asks)")
    add("--warmup", type=int, metavar="N", help="iterations of tuning for each chain")
    add("--thin", type=int, metavar="N", help="iterations for each kept draw")
    add("--target-accept", type=float, metavar="SHARE", help="raise it for smaller steps")
    add("--max-tree-depth", type=int, metavar="N", help="caps the steps of one iteration of NUTS")
    add("--engine", choices=("tuned", "stan"), help="stan: the Stan language alone, without C++")
    add("--cores", type=int, metavar="N", help="default: all that this process may use")
    add("--progress", action=_SWITCH, help="show a bar (default: in a terminal)")


def sampler_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Keywords for `Model.fit`. What was not given keeps the default that it has there."""
    return _given(args, SAMPLER_OPTIONS)


def _given(args: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _kernels(names: Sequence[str], parameters: dict[str, str]) -> dict[str, Kernel]:
    """Each kernel takes those of the parameters that it has."""
    own = {name: KERNELS[name]().parameters for name in names}
    known = dict.fromkeys(parameter for each in own.values() for parameter in each)
    for parameter in parameters:
        if parameter not in known:
            raise InputError(
                f"There is no parameter {parameter!r} in {' or '.join(names)}. "
                f"Use one of {', '.join(known)}."
            )
    values = {name: _number_or_prior(name, text) for name, text in parameters.items()}
    return {
        name: KERNELS[name](**{p: value for p, value in values.items() if p in own[name]})
        for name in names
    }


def _number_or_prior(name: str, text: str, option: str = "--parameter") -> Any:
    families: dict[str, Any] = {kind.__name__.lower(): kind for kind in Prior.__subclasses__()}
    call = re.fullmatch(r"(?:bs\.)?(\w+)\s*\(([^,]*),([^,]*)\)", text)
    try:
        if not call:
            return float(text)
        family, numbers = families[call[1].lower()], (float(call[2]), float(call[3]))
    except (KeyError, ValueError):
        raise InputError(
            f"{option} {name} is {text!r}. Give a number, or a prior such as 'LogNormal(0,1)': "
            f"{', '.join(kind.__name__ for kind in families.values())}."
        ) from None
    return family(*numbers)


def _once_each(assignments: list[tuple[str, str]] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in assignments or ():
        if found.setdefault(name, value) != value:
            raise InputError(f"{option} names {name!r} twice. Keep one.")
    return found


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.rpartition("="))
    if not name or not value:
        raise argparse.ArgumentTypeError(f"{text!r} needs a name on each side of an = sign")
    return name, value


def _condition(text: str) -> tuple[str, str]:
    name, sign, value = (part.strip() for part in text.partition("="))
    if not name or not sign:
        raise argparse.ArgumentTypeError(f"{text!r} needs a column, an = sign and a value")
    return name, value


def _dimensions(text: str) -> int | str:
    if text != "auto" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a whole number nor auto")
    return text if text == "auto" else int(text)
