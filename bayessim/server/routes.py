"""Everything that can be reached over HTTP. A rehearsal has the same routes under /rehearsal/."""

import asyncio
import logging
import re
import sqlite3
from collections.abc import Callable
from http import HTTPStatus
from importlib.resources import files

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route

from bayessim.server.admission import Arrival, Refusal
from bayessim.server.media import media_type
from bayessim.server.rendering import HEADERS, as_html, page
from bayessim.server.researcher_routes import ResearcherSite
from bayessim.server.sittings import Answer, Failure, Sittings, State
from bayessim.server.study_texts import RIGHT_TO_LEFT

MOST_REQUEST_BYTES = 8192
REQUEST_SECONDS = 30
READ_AT_ONCE = 500_000  # bytes; up to this, reading a file costs less than handing it to a thread
PAGES = files(__package__) / "pages"
PUBLIC_FILES = {
    "participant.js": "text/javascript",
    "researcher.js": "text/javascript",
    "trial-screen.js": "text/javascript",
    "trial-screen.css": "text/css",
    "study.css": "text/css",
}

log = logging.getLogger(__name__)


def application(real: Sittings, rehearsal: Sittings, secret: str) -> Starlette:
    def routes(sittings: Sittings) -> list[Route]:
        return Site(sittings).routes() + ResearcherSite(sittings, secret).routes()

    return Starlette(
        routes=[*routes(real), Mount("/rehearsal", routes=routes(rehearsal))],
        exception_handlers={Refusal: _refused, sqlite3.Error: _not_saved},
        max_body_size=MOST_REQUEST_BYTES,
    )


class Site:
    """Pages refer to each other by relative addresses, so a proxy may put them under any path."""

    def __init__(self, sittings: Sittings) -> None:
        self.sittings, study = sittings, sittings.study
        self.copies = {copy.path.stem: copy for copy in sittings.stimuli.copies.values()}
        self.about = {
            "rehearsal": sittings.rehearsal,
            "id_parameter": study.recruitment.id_parameter,
            "labels": study.labels.model_dump(),
            "declined": as_html(study.texts.declined),
            "practice_over": as_html(study.texts.practice_over),
        }
        if sittings.rehearsal and study.groups.assigned_by == "link":
            self.about["groups"] = study.groups.names  # for the links of simulated people

    def routes(self) -> list[Route]:
        return [
            Route("/", self.participant_page),
            Route("/pages/{name}", self.public_file),
            Route("/stimuli/{name}", self.stimulus),
            Route("/api/study", self.description),
            self._step("arrive", Arrival, self.sittings.arrive),
            self._step("answer", Answer, self.sittings.answer),
            self._step("fail", Failure, self.sittings.fail),
        ]

    async def participant_page(self, request: Request) -> Response:
        study = self.sittings.study
        direction = "rtl" if study.language.split("-")[0].lower() in RIGHT_TO_LEFT else "ltr"
        return page("participant.html", study=study, about=self.about, direction=direction)

    async def public_file(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in PUBLIC_FILES:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return Response((PAGES / name).read_bytes(), headers=HEADERS, media_type=PUBLIC_FILES[name])

    async def stimulus(self, request: Request) -> Response:
        if not self.sittings.has_consented(_token(request)):
            raise Refusal(HTTPStatus.FORBIDDEN, "Only participants see the stimuli.")
        if not (copy := self.copies.get(request.path_params["name"])) or not copy.is_intact():
            raise HTTPException(HTTPStatus.NOT_FOUND)
        file, headers = copy.path, HEADERS | {"Cache-Control": "private, max-age=86400"}
        if file.stat().st_size <= READ_AT_ONCE:
            return Response(file.read_bytes(), headers=headers, media_type=media_type(file))
        return FileResponse(file, headers=headers, media_type=media_type(file))

    async def description(self, request: Request) -> Response:
        return JSONResponse(self.about, headers=HEADERS)

    def _step[T: BaseModel](
        self, name: str, shape: type[T], act: Callable[[str, T], State]
    ) -> Route:
        async def respond(request: Request) -> Response:
            bad_link = self.sittings.study.texts.bad_link if shape is Arrival else None
            content = await _content(request, shape, bad_link)
            state = act(_token(request), content)
            # Only the wait for the disk goes to a thread. A transaction there would queue for
            # Python's lock at each statement, with everybody else waiting behind it.
            try:
                await run_in_threadpool(self.sittings.database.flush)
            except OSError as error:
                raise sqlite3.OperationalError(error) from error
            return _reply(state)

        return Route(f"/api/{name}", respond, methods=["POST"])


def _reply(state: State, status: int = HTTPStatus.OK) -> Response:
    return JSONResponse(state | {"html": as_html(state.get("text", ""))}, status, HEADERS)


def _token(request: Request) -> str:
    # Not in Authorization, which a lab's own proxy may use.
    token = request.headers.get("x-participant", "")
    if not re.fullmatch(r"[0-9a-f]{32,64}", token):
        raise Refusal(HTTPStatus.FORBIDDEN, "The request does not say whose it is.")
    return token


async def _content[T: BaseModel](request: Request, shape: type[T], refusal: str | None) -> T:
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            return shape.model_validate_json(await request.body())
    except (TimeoutError, ClientDisconnect):
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "The request did not arrive whole.") from None
    except ValidationError as error:
        first = error.errors()[0]
        message = f"The request's {'.'.join(map(str, first['loc'])) or 'content'} cannot be used."
        raise Refusal(HTTPStatus.BAD_REQUEST, refusal or f"{message} {first['msg']}.") from None


async def _refused(request: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, Refusal)
    return _reply({"text": str(refusal)}, refusal.status)


async def _not_saved(request: Request, error: Exception) -> Response:
    log.error("The database cannot be used (%s). Pages keep trying. Is the disk full?", error)
    return _reply({"text": "Nothing can be saved just now."}, HTTPStatus.SERVICE_UNAVAILABLE)
