"""Starting and stopping a study's server."""

import logging
import secrets
import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import uvicorn
from filelock import Timeout

from bayessim.backend.disk import reason
from bayessim.errors import InputError
from bayessim.server import open_files
from bayessim.server.adapting import Background
from bayessim.server.database import data_folder, serving_lock
from bayessim.server.fixed_task import SettingsChanged
from bayessim.server.routes import application
from bayessim.server.sittings import Sittings
from bayessim.server.study_file import FILE_NAME, read_study, stimuli_of

SECRET, COPIES = "secret.txt", "shown"

log = logging.getLogger(__name__)


@contextmanager
def opened(folder: Path, new_rehearsal: bool = False) -> Iterator[tuple[Sittings, Sittings]]:
    """The real sittings and the rehearsal's, for this process alone."""
    study = read_study(folder)
    stimuli = stimuli_of(study, folder)
    with ExitStack() as stack:
        try:
            stack.enter_context(serving_lock(folder).acquire(timeout=0.5))  # `status` tries it
        except Timeout:
            raise InputError(f"{folder} is being served already. Stop that server first.") from None
        with suppress(PermissionError):  # editors and copying undo what `init` set
            (folder / FILE_NAME).chmod((folder / FILE_NAME).stat().st_mode & 0o700)
        stimuli = stimuli.with_copies(folder / COPIES) if stimuli.files else stimuli
        real = Sittings(folder, study, stimuli, rehearsal=False)
        stack.enter_context(closing(real.database))
        if new_rehearsal:
            shutil.rmtree(data_folder(folder, rehearsal=True), ignore_errors=True)
        try:
            rehearsal = Sittings(folder, study, stimuli, rehearsal=True)
        except SettingsChanged:
            log.warning("The trials have changed since the rehearsal, so it starts afresh.")
            shutil.rmtree(data_folder(folder, rehearsal=True))
            rehearsal = Sittings(folder, study, stimuli, rehearsal=True)
        stack.enter_context(closing(rehearsal.database))
        yield real, rehearsal


def secret_of(folder: Path) -> str:
    """That of the researcher's page. Deleting its file gives a new one."""
    path = folder / SECRET
    path.touch(mode=0o600)
    if not path.read_text(encoding="utf-8").strip():
        path.write_text(secrets.token_urlsafe(24) + "\n", encoding="utf-8")
    return path.read_text(encoding="utf-8").strip()


def serve(
    folder: Path,
    host: str,
    port: int,
    new_rehearsal: bool,
    announce: Callable[[Sittings, str, str], None],
) -> None:
    """Serve until a signal comes. `announce` gets the sittings, the address and the secret."""
    with opened(folder, new_rehearsal) as both, _listening(host, port) as listener:
        secret, background = secret_of(folder), Background(both)
        listener.limit = open_files.raise_the_limit()
        config = uvicorn.Config(
            application(*both, secret),
            access_log=False,  # it would hold people's addresses
            log_level="error",
            server_header=False,
            lifespan="off",
            ws="none",
            loop="asyncio",  # which accepts through the listener's own method
            headers=[] if listener.limit >= open_files.AMPLE else [("connection", "close")],
            timeout_keep_alive=150,  # longer than a proxy's, which would else meet closed doors
            timeout_graceful_shutdown=5,
        )
        name = f"[{host}]" if ":" in host else host
        background.start()
        try:
            announce(both[0], f"http://{name}:{listener.getsockname()[1]}/", secret)
            uvicorn.Server(config).run([listener])
        finally:
            background.stop()


def _listening(host: str, port: int) -> open_files.Listener:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason(error)}. Give another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    return open_files.Listener(fileno=listener.detach())
