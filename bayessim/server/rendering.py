"""Pages and the researcher's texts as HTML, and the headers of every reply."""

from functools import lru_cache

import jinja2
from markdown_it import MarkdownIt
from starlette.responses import HTMLResponse, Response

HEADERS = {
    # The browser itself then refuses anything from a third party, and any script in a text.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; media-src blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # links hold IDs, or the secret
    "Cache-Control": "no-store",
}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
# HTML in a text stays text, and so does a paragraph that is indented.
_markdown = MarkdownIt("js-default", {"breaks": True, "linkify": True}).disable(["image", "code"])


def page(template: str, status: int = 200, /, **content: object) -> Response:
    return HTMLResponse(_templates.get_template(template).render(content), status, HEADERS)


@lru_cache(100)
def as_html(text: str) -> str:
    return _markdown.render(text)
