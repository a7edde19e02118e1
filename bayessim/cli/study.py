"""`bayessim study`: from a folder of stimuli to a link, and back to a table of trials."""

import argparse
import shlex
import statistics
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from textwrap import fill

from bayessim.arguments import is_number, whole_number
from bayessim.backend.disk import is_stream
from bayessim.cli.console import WIDTH, tell
from bayessim.cli.design import stimuli_in
from bayessim.cli.destinations import claimed, output_file
from bayessim.cli.options import add_command
from bayessim.errors import InputError, warn
from bayessim.server import admission, database, media, people, study_file
from bayessim.server.answer_tables import PAYMENT_COLUMNS, people_table, trial_table
from bayessim.server.extra import require_extra
from bayessim.server.jspsych_site import write_site
from bayessim.server.overview import CAUTION, overview
from bayessim.server.sittings import Sittings
from bayessim.trials import write_table
from bayessim.wording import counted, quote_some

LOOPBACK = "127.0.0.1"


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "study", "run a study in people's browsers")
    steps = parser.add_subparsers(title="steps", metavar="STEP", required=True)

    def step(
        run: Callable[[argparse.Namespace], None], summary: str, details: str = ""
    ) -> Callable[..., argparse.Action]:
        own = add_command(steps, run.__name__, summary, details)
        own.set_defaults(run=run)
        own.allow_abbrev = False
        if run is not rehearse:
            own.add_argument("folder", type=_path, metavar="FOLDER", help="the study's folder")
        if run in (status, pause, resume, exclude, export):
            simulated = "the simulated people, in place of the real ones"
            own.add_argument("--rehearsal", action="store_true", help=simulated)
        return own.add_argument

    add = step(init, "write a study's settings, FOLDER/study.toml")
    add(
        "--stimuli",
        type=_path,
        required=True,
        metavar="PATH",
        help="a folder of images, sounds or videos; a .txt file with a word on each line; or a "
        "table with a column `stimulus`",
    )

    add = step(serve, "serve the study until Ctrl-C")
    add("--port", type=int, default=8000, help="default: 8000; 0 takes any free one")
    add("--host", default=LOOPBACK, help=f"default: {LOOPBACK}, which only this machine reaches")
    add("--new-rehearsal", action="store_true", help="delete the rehearsal's answers first")

    add = step(rehearse, "send simulated people through a study", "Their answers are kept apart.")
    add("url", metavar="URL", help="the participants' link")
    add("--participants", type=int, default=20, metavar="N", help="default: 20")
    add(
        "--at-once", type=int, metavar="N", help="how many work at a time (default: all, up to 500)"
    )
    add("--seconds", type=float, default=0.5, metavar="S", help="for each trial (default: 0.5)")
    add("--seed", type=int, metavar="N", help="of their answers")

    step(status, "say how the study stands")
    step(pause, "turn new people away; those under way finish")
    step(resume, "admit new people again")

    add = step(exclude, "leave somebody out of the fits, and free their place")
    add("participant", metavar="PARTICIPANT", help="their pseudonym, or their ID on the platform")
    add("--why", metavar="TEXT", help="the reason, which exports give beside their answers")
    add("--undo", action="store_true", help="take them back in")

    add = step(export, "write the answers so far as a trial table, under pseudonyms")
    add("-o", "--output", metavar="FILE.csv", help="default: trials.csv, or the next free name")
    add("--payments", metavar="FILE.csv", help="also write who is who, with the platform's IDs")

    add = step(jspsych, "write the jsPsych plugin, with a page that runs a batch, into FOLDER")
    add("--batch", type=_path, required=True, metavar="FILE", help="from `bayessim design`")
    add("--stimuli", type=_path, metavar="PATH", help="a folder of files; else labels are shown")


def init(args: argparse.Namespace) -> None:
    source = args.stimuli
    if not source.exists():
        raise InputError(f"There is no {source}. Name a folder of stimuli, or a file of words.")
    if source.is_file():
        is_list = source.suffix.lower() in (".txt", "")
        source = media.read_words(source) if is_list else stimuli_in(str(source))
    stimuli = study_file.write_study(args.folder, source)
    _warn_of_passed_over(stimuli)
    print(f"Wrote {args.folder / study_file.FILE_NAME}, for {stimuli}.")
    tell(f"Edit it if you like, then run: bayessim study serve {shlex.quote(str(args.folder))}")


def serve(args: argparse.Namespace) -> None:
    require_extra("starlette", "uvicorn", "markdown_it", "linkify_it")
    from bayessim.server import serving

    def announce(real: Sittings, url: str, secret: str) -> None:
        _warn_of_passed_over(real.stimuli)
        if args.host not in (LOOPBACK, "localhost", "::1"):
            warn("Other machines can reach this server, and without HTTPS. Prefer a reverse proxy.")
        print(f"Participants:      {url}")
        print(f"Try it yourself:   {url}rehearsal/")
        print(f"Researcher's page: {url}researcher?secret={secret}", flush=True)
        tell(f"Serving {real.stimuli}. Ctrl-C stops the server, and the same command resumes.")

    port = whole_number("--port", args.port, 0, 65535)
    serving.serve(args.folder, args.host, port, args.new_rehearsal, announce)


def rehearse(args: argparse.Namespace) -> None:
    require_extra("httpx2")
    from bayessim.server.rehearsal import MOST_AT_ONCE, Rehearsal

    count = whole_number("--participants", args.participants, 1, 100_000)
    at_once = MOST_AT_ONCE if args.at_once is None else args.at_once
    if not is_number(args.seconds) or args.seconds < 0:
        raise InputError(f"--seconds is {args.seconds}. Give a number of at least 0.")
    rehearsal = Rehearsal(args.url, args.seconds, seed=args.seed)
    tell(f"Sending {counted(count, 'simulated person', 'simulated people')} to {args.url} …")
    stages = Counter(rehearsal.run(count, whole_number("--at-once", at_once, 1, MOST_AT_ONCE)))
    print(f"{stages['finished']:,} finished, and {stages['closed']:,} were turned away.")
    if latencies := [1000 * answer.latency for answer in rehearsal.answers]:
        count = sum(not answer.practice for answer in rehearsal.answers)
        print(
            f"{counted(count, 'answer')} saved, besides the practice. Saving "
            f"took a median of {statistics.median(latencies):.0f} ms, and at most "
            f"{max(latencies):.0f} ms."
        )
    if stages["closed"]:
        tell("The rehearsal has met its goal or budget. `serve --new-rehearsal` starts another.")
    tell("`status` and `export` show these people with --rehearsal.")


def status(args: argparse.Namespace) -> None:
    if not _data(args).exists():
        print(f"{study_file.read_study(args.folder).title}\n")
        print("Nobody has begun: the study has not been served yet.")
        return
    found = overview(_data(args))
    print(f"{found.title}{' (rehearsal)' if args.rehearsal else ''}\n")
    for alert in found.alerts:
        print(fill(f"Alert: {alert}", WIDTH), end="\n\n")
    facts = found.facts | ({"Embedding": str(found.picture)} if found.picture else {})
    for name, fact in facts.items():
        print(f"{name + ':':{max(map(len, facts)) + 2}}{fact}")
    if len(found.people):
        print("\n" + found.people.reset_index().to_string(index=False))
    if found.is_fitted:
        print("\n" + fill(CAUTION, WIDTH))
    _mention_the_rehearsal(args)


def pause(args: argparse.Namespace) -> None:
    with database.changing(_data(args)) as sql:
        admission.set_paused(sql, True)
    print("Paused. New people are turned away, and those under way may finish.")
    tell("Pause the study on your recruiting site too.")


def resume(args: argparse.Namespace) -> None:
    with database.changing(_data(args)) as sql:
        admission.set_paused(sql, False)
    print(f"No longer paused. {overview(_data(args)).facts['State']}.")


def exclude(args: argparse.Namespace) -> None:
    if args.undo == (args.why is not None):
        raise InputError('Give the reason, as in --why "failed the catch trials", or else --undo.')
    with database.changing(_data(args)) as sql:
        who = people.exclude(sql, args.participant, args.why)
    if args.undo:
        print(f"{who} counts again.")
    else:
        print(f"{who} is left out of the fits, and holds no place. Exports mark their answers.")


def export(args: argparse.Namespace) -> None:
    kept = [args.folder / study_file.FILE_NAME, *args.folder.glob(f"*/{database.DATABASE}*")]
    default = "rehearsal-trials.csv" if args.rehearsal else "trials.csv"
    output = output_file(args.output, default, kept)
    if (
        args.payments
        and output_file(args.payments, "payments.csv", kept).resolve() == output.resolve()
    ):
        raise InputError("The trials and the payments need a file each. Give two names.")
    with database.reading(_data(args)) as sql:
        trials, everybody = trial_table(sql), people_table(sql)
    with claimed(args.output, default) as path:
        write_table(trials, path)
    who = counted(trials["participant"].nunique(), "person", "people")
    tell(f"Wrote {counted(len(trials), 'answer')} of {who} to {path}.")
    if marked := int(trials["excluded"].sum()):
        tell(f"Of those, {marked:,} are marked in the column `excluded`, and fits leave them out.")
    if args.payments:
        write_table(everybody[PAYMENT_COLUMNS], _made_private(_path(args.payments)))
        tell(f"Wrote the platform's IDs to {args.payments}. Do not publish that file.")
    elif everybody["platform_id"].notna().any():
        tell("For the platform's IDs, in a file of their own, add --payments FILE.csv.")
    if trials.empty:
        _mention_the_rehearsal(args)


def jspsych(args: argparse.Namespace) -> None:
    slots = write_site(args.folder, args.batch, args.stimuli)
    print(f"Wrote {args.folder / 'index.html'}, for ?slot=1 to ?slot={slots}.")
    tell(f"Add jsPsych with: npm install --prefix {shlex.quote(str(args.folder))} jspsych@8")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _made_private(path: Path) -> Path:
    if not is_stream(path):
        path.touch(mode=0o600)
        path.chmod(0o600)
    return path


def _data(args: argparse.Namespace) -> Path:
    return database.data_folder(args.folder, args.rehearsal)


def _warn_of_passed_over(stimuli: media.Stimuli) -> None:
    if stimuli.passed_over:
        warn(
            f"Left out {quote_some(stimuli.passed_over)}. Stimuli lie directly in the folder, "
            f"and end in {', '.join(media.MEDIA_TYPES)}."
        )


def _mention_the_rehearsal(args: argparse.Namespace) -> None:
    folder = database.data_folder(args.folder, rehearsal=True)
    if not args.rehearsal and (folder / database.DATABASE).exists():
        with database.reading(folder) as sql:
            if count := database.value(sql, "SELECT count(*) FROM people"):
                tell(f"The rehearsal has {counted(count, 'person', 'people')}: add --rehearsal.")
