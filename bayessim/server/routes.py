"""Everything that can be reached over HTTP. A rehearsal has the same routes under /rehearsal/."""

import asyncio
import base64
import logging
import re
import secrets
import sqlite3
from http import HTTPStatus
from importlib.resources import files

import jinja2
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route

from bayessim.server.admission import Arrival, Refusal
from bayessim.server.media import media_type
from bayessim.server.overview import CAUTION, overview
from bayessim.server.sittings import Answer, Sittings, State

MOST_REQUEST_BYTES = 8192
REQUEST_SECONDS = 30
READ_AT_ONCE = 500_000  # bytes; up to this, reading a file costs less than handing it to a thread
PAGES = files(__package__) / "pages"
PUBLIC_FILES = {
    "participant.js": "text/javascript",
    "trial-screen.js": "text/javascript",
    "trial-screen.css": "text/css",
    "study.css": "text/css",
}
HEADERS = {
    # The browser itself then refuses anything from a third party, and any script in a text.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; media-src blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # links hold IDs, or the secret
    "Cache-Control": "no-store",
}

log = logging.getLogger(__name__)
templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def application(real: Sittings, rehearsal: Sittings, secret: str) -> Starlette:
    return Starlette(
        routes=[
            *Site(real, secret).routes(),
            Mount("/rehearsal", routes=Site(rehearsal, secret).routes()),
        ],
        exception_handlers={Refusal: _refused, sqlite3.Error: _not_saved},
        max_body_size=MOST_REQUEST_BYTES,
    )


class Site:
    """Pages refer to each other by relative addresses, so a proxy may put them under any path."""

    def __init__(self, sittings: Sittings, secret: str) -> None:
        self.sittings, self.secret = sittings, secret
        self.files = sittings.stimuli.by_public_name()
        self.context = {"title": sittings.study.title, "rehearsal": sittings.rehearsal}

    def routes(self) -> list[Route]:
        return [
            Route("/", self.participant_page),
            Route("/pages/{name}", self.public_file),
            Route("/stimuli/{name}", self.stimulus),
            Route("/api/study", self.description),
            Route("/api/arrive", self.arrive, methods=["POST"]),
            Route("/api/answer", self.answer, methods=["POST"]),
            Route("/researcher", self.researcher_page),
        ]

    async def participant_page(self, request: Request) -> Response:
        page = templates.get_template("participant.html").render(self.context)
        return HTMLResponse(page, headers=HEADERS)

    async def public_file(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in PUBLIC_FILES:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return Response((PAGES / name).read_bytes(), headers=HEADERS, media_type=PUBLIC_FILES[name])

    async def stimulus(self, request: Request) -> Response:
        if (file := self.files.get(request.path_params["name"])) is None:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        headers = HEADERS | {"Cache-Control": "private, max-age=86400"}
        if file.stat().st_size <= READ_AT_ONCE:
            return Response(file.read_bytes(), headers=headers, media_type=media_type(file))
        return FileResponse(file, headers=headers, media_type=media_type(file))

    async def description(self, request: Request) -> Response:
        study, stimuli = self.sittings.study, self.sittings.stimuli
        shown = [{"kind": stimuli.kind, "url": f"stimuli/{name}"} for name in self.files]
        content = {
            "rehearsal": self.sittings.rehearsal,
            "trial": study.trial.model_dump(),
            "stimuli": shown or [{"kind": "word", "text": word} for word in stimuli.labels],
            "id_parameter": study.recruitment.id_parameter,
        }
        if self.sittings.rehearsal and study.groups.assigned_by == "link":
            content["groups"] = study.groups.names  # for the links of simulated people
        return JSONResponse(content, headers=HEADERS)

    async def arrive(self, request: Request) -> Response:
        arrival = await _content(request, Arrival)
        return await self._once_saved(self.sittings.arrive(_token(request), arrival))

    async def answer(self, request: Request) -> Response:
        answer = await _content(request, Answer)
        return await self._once_saved(self.sittings.answer(_token(request), answer))

    async def _once_saved(self, state: State) -> Response:
        """Only this wait goes to a thread. A transaction there would queue for Python's lock at
        each statement, with everybody else waiting behind it."""
        try:
            await run_in_threadpool(self.sittings.database.flush)
        except OSError as error:
            raise sqlite3.OperationalError(error) from error
        return JSONResponse(state, headers=HEADERS)

    def researcher_page(self, request: Request) -> Response:
        given = request.query_params.get("secret", "")
        if not secrets.compare_digest(given.encode(), self.secret.encode()):
            raise Refusal(
                HTTPStatus.FORBIDDEN, "Use the link that the server printed at its start."
            )
        found = overview(self.sittings.folder, self.sittings.study)
        page = templates.get_template("researcher.html").render(
            self.context,
            overview=found,
            picture=found.picture and base64.b64encode(found.picture.read_bytes()).decode(),
            goal=self.sittings.study.stop.correlation,
            caution=CAUTION,
            secret=self.secret,
        )
        return HTMLResponse(page, headers=HEADERS)


def _token(request: Request) -> str:
    # Not in Authorization, which a lab's own proxy may use.
    token = request.headers.get("x-participant", "")
    if not re.fullmatch(r"[0-9a-f]{32,64}", token):
        raise Refusal(HTTPStatus.FORBIDDEN, "The request does not say whose it is.")
    return token


async def _content[T: BaseModel](request: Request, shape: type[T]) -> T:
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            return shape.model_validate_json(await request.body())
    except (TimeoutError, ClientDisconnect):
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "The request did not arrive whole.") from None
    except ValidationError as error:
        first = error.errors()[0]
        message = f"The request's {'.'.join(map(str, first['loc'])) or 'content'} cannot be used."
        raise Refusal(HTTPStatus.BAD_REQUEST, f"{message} {first['msg']}.") from None


async def _refused(request: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, Refusal)
    return JSONResponse({"text": str(refusal)}, refusal.status, HEADERS)


async def _not_saved(request: Request, error: Exception) -> Response:
    log.error("The database cannot be used (%s). Pages keep trying. Is the disk full?", error)
    return JSONResponse({"text": "Nothing can be saved just now."}, 503, HEADERS)
