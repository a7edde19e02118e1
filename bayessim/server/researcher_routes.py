"""The researcher's page, its downloads and its actions. Each needs the secret."""

import base64
import io
import secrets
from http import HTTPStatus
from urllib.parse import parse_qsl, urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bayessim.errors import InputError
from bayessim.server import admission, people
from bayessim.server.answer_tables import PAYMENT_COLUMNS, people_table, trial_table
from bayessim.server.database import reading
from bayessim.server.overview import CAUTION, overview
from bayessim.server.rendering import HEADERS, page
from bayessim.server.sittings import Sittings
from bayessim.trials import write_table

NO_SECRET = (
    "This page needs its secret. Use the link that `bayessim study serve` printed at its start. "
    "The secret is also in the file secret.txt of the study's folder."
)


class ResearcherSite:
    def __init__(self, sittings: Sittings, secret: str) -> None:
        self.sittings, self.secret = sittings, secret

    def routes(self) -> list[Route]:
        return [Route("/researcher", self.respond, methods=["GET", "POST"])]

    async def respond(self, request: Request) -> Response:
        given = request.query_params.get("secret", "")
        if not secrets.compare_digest(given.encode(), self.secret.encode()):
            return _notice(NO_SECRET, HTTPStatus.FORBIDDEN)
        if request.method == "POST":
            if _is_from_another_site(request):
                return _notice("Only the researcher's page can ask for this.", HTTPStatus.FORBIDDEN)
            form = dict(parse_qsl((await request.body()).decode(errors="replace")))
            response = await run_in_threadpool(self._act, form)
        elif (name := request.query_params.get("download")) in ("trials", "payments"):
            response = await run_in_threadpool(self._download, name)
        else:
            response = await run_in_threadpool(self._page)
        response.headers["X-Frame-Options"] = "DENY"
        return response

    def _page(self) -> Response:
        with self.sittings.database.transaction() as sql:
            self.sittings.issuer.look_at_the_files(sql)
        found = overview(self.sittings.folder)
        return page(
            "researcher.html",
            rehearsal=self.sittings.rehearsal,
            overview=found,
            picture=found.picture and base64.b64encode(found.picture.read_bytes()).decode(),
            caution=CAUTION,
            secret=self.secret,
        )

    def _download(self, name: str) -> Response:
        with reading(self.sittings.folder) as sql:
            table = trial_table(sql) if name == "trials" else people_table(sql)[PAYMENT_COLUMNS]
        write_table(table, content := io.StringIO())
        file = f"{'rehearsal-' * self.sittings.rehearsal}{name}.csv"
        headers = HEADERS | {"Content-Disposition": f'attachment; filename="{file}"'}
        return Response(content.getvalue(), headers=headers, media_type="text/csv")

    def _act(self, form: dict[str, str]) -> Response:
        action, who = form.get("action"), form.get("participant", "")
        try:
            with self.sittings.database.transaction() as sql:
                if action in ("pause", "resume"):
                    admission.set_paused(sql, action == "pause")
                elif action in ("exclude", "undo"):
                    people.exclude(sql, who, form.get("why", "") if action == "exclude" else None)
                else:
                    raise InputError("The action is one of pause, resume, exclude and undo.")
        except InputError as error:
            return _notice(f"{error} Nothing was changed.", HTTPStatus.BAD_REQUEST)
        self.sittings.database.flush()
        back = f"researcher?{urlencode({'secret': self.secret})}"
        return RedirectResponse(back, HTTPStatus.SEE_OTHER, HEADERS)


def _notice(text: str, status: HTTPStatus) -> Response:
    return page("notice.html", status, text=text.replace("`", ""))


def _is_from_another_site(request: Request) -> bool:
    """Browsers say so themselves under HTTPS and on localhost. Elsewhere they give an origin."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and urlsplit(origin).netloc != request.headers.get("host")
