"""Simulated people, who make the same requests as the participants' page."""

import hashlib
import secrets
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import numpy as np

import bayessim as bs
from bayessim.arguments import usable_seed
from bayessim.errors import InputError
from bayessim.server.open_files import raise_the_limit
from bayessim.server.study_settings import Trial

MOST_AT_ONCE = 500
PATIENCE_SECONDS = 120  # with a server that has gone away
CARELESS_EVERY = 10  # of the invented people, one answers at random, to be found on the page


@dataclass(frozen=True)
class Acknowledged:
    """An answer that the server has said is saved."""

    platform_id: str
    number: int  # in the sitting, from 1
    practice: bool
    shown: list[str]  # words, or the addresses of files
    response: list[int]
    rt_ms: float
    latency: float  # in seconds, from first sending it


@dataclass
class Rehearsal:
    """`subject` must know the study's words. By default people share an invented plane."""

    url: str
    seconds: float = 0.5  # for a trial, on average
    subject: bs.VirtualSubject | None = None
    seed: int | None = None
    answers: list[Acknowledged] = field(default_factory=list, init=False)
    stopping: threading.Event = field(default_factory=threading.Event, init=False)

    def run(self, participants: int, at_once: int = MOST_AT_ONCE) -> list[str]:
        """Each person's last stage: "finished", "closed", or "trials" if `stopping` was set."""
        self._seed, self._tls = usable_seed(self.seed), ssl.create_default_context()
        self._meet_the_study()
        with ThreadPoolExecutor(min(at_once, raise_the_limit() - 32)) as pool:
            try:
                return list(pool.map(self._take_part, range(participants)))
            finally:
                self.stopping.set()

    def _meet_the_study(self) -> None:
        try:
            parts = urlsplit(self.url if "://" in self.url else f"http://{self.url}")
            path = parts.path.rstrip("/").removesuffix("/rehearsal")
            self._base = f"{parts.scheme}://{parts.netloc}{path}/rehearsal/"
            with self._client() as client:
                study = client.get("api/study").raise_for_status().json()
            self._groups = study.get("groups") or [""]
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, AttributeError) as error:
            cause = f" ({error})" if isinstance(error, httpx2.TransportError) else ""
            raise InputError(
                f"No study answers at {self.url}{cause}. Start `bayessim study serve`, and give "
                "the participants' link that it prints."
            ) from None
        self._known = self.subject.similarity() if self.subject else None

    def _similarity(self, first: str, second: str) -> float:
        if self._known is not None:
            return self._known.at[first, second]
        return np.exp(-10 * np.linalg.norm(_place(first) - _place(second))) + 0.001

    def _client(self) -> httpx2.Client:
        return httpx2.Client(base_url=self._base, verify=self._tls, trust_env=False, timeout=30)

    def _take_part(self, person: int) -> str:
        rng, groups = np.random.default_rng([self._seed, person]), self._groups
        careless = self.subject is None and person % CARELESS_EVERY == CARELESS_EVERY - 1
        name, loaded = f"simulated-{secrets.token_hex(8)}", set[str]()
        link = {"id": name, "group": groups[person % len(groups)]}
        if self.stopping.wait(rng.random() * self.seconds):
            return "consent"
        with self._client() as client:
            client.headers["X-Participant"] = secrets.token_hex(16)
            self._request(client, "")
            state = self._request(client, "api/arrive", link).json()
            if state["stage"] == "consent":
                state = self._request(client, "api/arrive", link | {"consent": True}).json()
            while state["stage"] == "trials":
                began, now = time.monotonic(), state["trials"][0]
                urls = {one.get("url") for trial in state["trials"] for one in trial["shown"]}
                for url in urls - loaded - {None}:
                    loaded.add(url)
                    self._request(client, url)
                due = began + self.seconds * rng.uniform(0.5, 1.5)
                if self.stopping.wait(max(0, due - time.monotonic())):
                    break
                shown = [one.get("url") or one["text"] for one in now["shown"]]
                response = self._respond(Trial(**state["task"]), shown, careless, rng)
                sent = time.monotonic()
                rt_ms, done = round(1000 * (sent - began), 1), state["done"]
                answer = {"trial": now["id"], "response": response, "rt_ms": rt_ms}
                practice = done < state["practice"]
                state = self._request(client, "api/answer", answer).json()
                if state["stage"] == "closed":  # others have taken the last places meanwhile
                    break
                latency = time.monotonic() - sent
                self.answers.append(
                    Acknowledged(name, done + 1, practice, shown, response, rt_ms, latency)
                )
        return state["stage"]

    def _respond(
        self, trial: Trial, shown: list[str], careless: bool, rng: np.random.Generator
    ) -> list[int]:
        if careless:
            return rng.permutation(trial.n_options)[: trial.n_select].tolist()
        if trial.type == "rating":
            level = self._similarity(*shown) ** 0.3 + rng.normal(0, 0.08)
            level = 1 if shown[0] == shown[1] else np.clip(level, 0, 1)
            return [round(level * (trial.points - 1))]
        if trial.type == "choice":
            pairs = [(shown[0], reference) for reference in shown[1:]]
        elif trial.type == "quadruple":
            pairs = [(shown[0], shown[1]), (shown[2], shown[3])]
        else:  # calling one odd is choosing the other two
            pairs = [(shown[odd - 1], shown[odd - 2]) for odd in range(3)]
        weight = np.array([1e6 if a == b else self._similarity(a, b) for a, b in pairs])  # a catch
        chances = weight / weight.sum()
        return rng.choice(trial.n_options, trial.n_select, replace=False, p=chances).tolist()

    def _request(self, client: httpx2.Client, path: str, content: Any = None) -> httpx2.Response:
        """As the page does, try again while the server is away or busy."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                reply = client.request("GET" if content is None else "POST", path, json=content)
            except httpx2.TransportError as error:
                problem = str(error)
            else:
                if reply.is_success:
                    return reply
                problem = f"{reply.status_code} {reply.text[:200]}"
                if reply.status_code not in (408, 429, 502, 503, 504):
                    break
            if time.monotonic() > give_up or self.stopping.wait(0.5):
                break
        raise InputError(f"{self._base}{path} failed: {problem}. See what the server has printed.")


@cache
def _place(stimulus: str) -> np.ndarray:
    """On an invented plane. Rehearsals share it, since their answers are fitted together."""
    seed = int.from_bytes(hashlib.sha256(stimulus.encode()).digest())
    return np.random.default_rng(seed).normal(0, 0.2, 2)
