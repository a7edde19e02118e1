"""`bayessim plan`: what a study will take."""

import argparse

from bayessim.arguments import usable_seed
from bayessim.cli import options
from bayessim.cli.console import print_table, tell
from bayessim.cli.design import add_trial_type, trial_type_options
from bayessim.cli.destinations import load_fits
from bayessim.design import plan_study
from bayessim.design.assumptions import ACCURACY, LAPSE
from bayessim.design.planner import MINUTES, STRATEGIES
from bayessim.errors import InputError

PASSED_ON = ("strategy", "dimensions", "accuracy", "lapse", "seconds", "minutes", "overhead")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(
        commands,
        "plan",
        "forecast a study's participants, cost and power",
        "Before there are any data, give --n-stimuli and --dimensions in place of a fit.",
    )
    add = parser.add_argument
    add("fit", nargs="?", metavar="FIT.nc", help="the fit of a pilot")
    add("--goal", type=float, metavar="R", help="the correlation with the truth (default: 0.95)")
    add("--strategy", choices=STRATEGIES, default="search", help="default: search")
    add("--seed", type=int, metavar="N", help="by default a fresh one, which is printed")
    add_trial_type(parser)

    add = parser.add_argument_group("assumptions, in place of a fit").add_argument
    add("--n-stimuli", type=int, metavar="N", help="how many stimuli there are")
    add("--dimensions", type=int, metavar="N", help="along how many they differ")
    add("--accuracy", type=float, metavar="P", help=f"in random triplets (default: {ACCURACY})")
    add("--lapse", type=float, metavar="P", help=f"the share of random answers (default: {LAPSE})")

    add = parser.add_argument_group("time and pay").add_argument
    add("--seconds", type=float, metavar="S", help="of one trial")
    add("--minutes", type=float, metavar="M", help=f"of trials each (without a fit: {MINUTES})")
    add("--overhead", type=float, default=0, metavar="M", help="further paid minutes for each")
    add("--hourly-cost", type=float, metavar="PRICE", help="of one participant's hour")

    add = parser.add_argument_group("power for two groups, before any data").add_argument
    add("--difference", type=float, metavar="X", help="the log ratio of weights on a dimension")
    add("--spread", type=float, metavar="SD", help="of log attention within a group")
    add("--shift", type=float, metavar="SIZE", help="of a stimulus, over the typical distance")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if (args.fit is None) == (args.n_stimuli is None):
        raise InputError("Name a saved fit or, before there are any data, give --n-stimuli.")
    if (args.difference is None) != (args.spread is None):
        raise InputError("For power, give both --difference and --spread.")
    seed = usable_seed(args.seed)
    plan = plan_study(
        next(iter(load_fits([args.fit]).values())) if args.fit else args.n_stimuli,
        **trial_type_options(args),
        **{name: getattr(args, name) for name in PASSED_ON},
        costs=args.hourly_cost,
        seed=seed,
    )
    power = None if args.spread is None else plan.power(args.difference, spread=args.spread)
    of_shift = None if args.shift is None else plan.shift_power(args.shift)
    print(plan if args.goal is None else plan.summary(args.goal))
    if power is not None:
        print("\nThe participants in each of two groups, and the power of a 90% interval:")
        print_table(power.round(3), digits=",.6g")
    if of_shift is not None:
        print("\nThe participants in each of two groups, and the chance of p_moved over 0.9:")
        print_table(of_shift.round(3), digits=",.6g")
    tell(f"Planned with seed {seed}.")
