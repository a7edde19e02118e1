"""What surrounds a study, on loopback: recruiting sites, a bad connection and the HTTPS proxy."""

import http.server
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest


def eventually(condition, seconds=240):  # the first fit may have to compile
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def hosted(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, status, content=b"", kind="text/html", length=None):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", length or len(content))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def recruiting_site():
    """Prolific and SONA. /start?NAME=VALUE fills {{%NAME%}} or %NAME% in `link` and offers it, and
    their completion addresses note the request in `credited`. Other addresses show `html`."""
    site = SimpleNamespace(link="", credited=[], html="")

    class Platform(Handler):
        def do_GET(self):
            address = urlsplit(self.path)
            query, link, page = dict(parse_qsl(address.query)), site.link, site.html
            if address.path == "/start":
                for name, value in query.items():
                    link = link.replace(f"{{{{%{name}%}}}}", value).replace(f"%{name}%", value)
                page = f'<a href="{link}">Open the study</a>'
            elif address.path in ("/submissions/complete", "/webstudy_credit.aspx"):
                site.credited.append(query)
                page = "Credit granted"
            self.reply(200, page.encode())

    with hosted(Platform) as site.url:
        yield site


@contextmanager
def bad_connection(study_url):
    """Passes requests on. `fault(path)` may say "stall" or "garble" for a stimulus."""
    line, over = SimpleNamespace(fault=lambda path: None), threading.Event()

    class Proxy(Handler):
        def do_GET(self):
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            token = {"X-Participant": self.headers.get("X-Participant", "")}
            real = client.request(self.command, self.path, content=content, headers=token)
            fault = self.path.startswith("/stimuli/") and line.fault(self.path)
            content = {"stall": real.content[:9], "garble": b"?" * len(real.content)}
            kind = real.headers["content-type"]
            self.reply(real.status_code, content.get(fault, real.content), kind, len(real.content))
            if fault == "stall":
                over.wait()

        do_POST = do_GET

    with httpx2.Client(base_url=study_url, trust_env=False) as client, hosted(Proxy) as line.url:
        try:
            yield line
        finally:
            over.set()


@contextmanager
def caddy(folder, study_port):
    """The manual's Caddyfile, with a certificate from Caddy's own authority for a public one."""
    if not shutil.which("caddy"):
        pytest.skip("no Caddy")
    manual = (Path(__file__).parents[2] / "docs" / "hosting.md").read_text(encoding="utf-8")
    [recipe] = re.findall(r"```caddyfile\n(.*?)```", manual, re.S)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, log = probe.getsockname()[1], folder / "caddy.log"
    local = "admin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\n"
    recipe = recipe.replace("{\n", "{\n" + local, 1).replace("8000", str(study_port))
    recipe = recipe.replace("study.example.org {", f"localhost:{port} {{\nbind 127.0.0.1")
    (folder / "Caddyfile").write_text(recipe)
    homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    with log.open("w") as stream:
        process = subprocess.Popen(
            ["caddy", "run"], cwd=folder, env=os.environ | homes, stderr=stream
        )
    try:
        eventually(lambda: "certificate obtained" in log.read_text(), 60)
        yield f"https://localhost:{port}"
    finally:
        process.terminate()
        process.wait()
