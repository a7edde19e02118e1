"""Simulated people, who make the same requests as the participants' page."""

import secrets
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2
import numpy as np
import pandas as pd

import bayessim as bs
from bayessim.arguments import usable_seed
from bayessim.errors import InputError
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
    shown: list[int]  # places in the study's list of stimuli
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
        with ThreadPoolExecutor(at_once) as pool:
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
                self._study = client.get("api/study").raise_for_status().json()
            self._trial = Trial(**self._study["trial"])
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, KeyError) as error:
            cause = f" ({error})" if isinstance(error, httpx2.TransportError) else ""
            raise InputError(
                f"No study answers at {self.url}{cause}. Start `bayessim study serve`, and give "
                "the participants' link that it prints."
            ) from None
        stimuli = self._study["stimuli"]
        if self.subject:
            words = [stimulus["text"] for stimulus in stimuli]
            self._similarity = self.subject.similarity().loc[words, words].to_numpy()
        else:  # the same in every rehearsal, since their answers are fitted together
            plane = pd.DataFrame(np.random.default_rng(0).normal(0, 0.2, (len(stimuli), 2)))
            kernel = bs.Exponential(tau=1, beta=10, gamma=0.001)
            self._similarity = bs.VirtualSubject(plane, kernel).similarity().to_numpy()

    def _client(self) -> httpx2.Client:
        return httpx2.Client(base_url=self._base, verify=self._tls, trust_env=False, timeout=30)

    def _take_part(self, person: int) -> str:
        rng, groups = np.random.default_rng([self._seed, person]), self._study.get("groups") or [""]
        careless = self.subject is None and person % CARELESS_EVERY == CARELESS_EVERY - 1
        name, loaded = f"simulated-{secrets.token_hex(8)}", set[int]()
        link = {"id": name, "group": groups[person % len(groups)]}
        if self.stopping.wait(rng.random() * self.seconds):
            return "consent"
        with self._client() as client:
            client.headers["X-Participant"] = secrets.token_hex(16)
            for path in ("", "api/study"):
                self._request(client, path)
            state = self._request(client, "api/arrive", link).json()
            if state["stage"] == "consent":
                state = self._request(client, "api/arrive", link | {"consent": True}).json()
            while state["stage"] == "trials":
                began, now = time.monotonic(), state["trials"][0]
                for stimulus in {i for trial in state["trials"] for i in trial["shown"]} - loaded:
                    loaded.add(stimulus)
                    if url := self._study["stimuli"][stimulus].get("url"):
                        self._request(client, url)
                due = began + self.seconds * rng.uniform(0.5, 1.5)
                if self.stopping.wait(max(0, due - time.monotonic())):
                    break
                response, sent = self._respond(now["shown"], careless, rng), time.monotonic()
                rt_ms, done = round(1000 * (sent - began), 1), state["done"]
                answer = {"trial": now["id"], "response": response, "rt_ms": rt_ms}
                practice = done < state["practice"]
                state = self._request(client, "api/answer", answer).json()
                latency = time.monotonic() - sent
                self.answers.append(
                    Acknowledged(name, done + 1, practice, now["shown"], response, rt_ms, latency)
                )
        return state["stage"]

    def _respond(self, shown: list[int], careless: bool, rng: np.random.Generator) -> list[int]:
        trial = self._trial
        if careless:
            return rng.permutation(trial.n_options)[: trial.n_select].tolist()
        if trial.type == "rating":
            level = self._similarity[shown[0], shown[1]] ** 0.3 + rng.normal(0, 0.08)
            level = 1 if shown[0] == shown[1] else np.clip(level, 0, 1)
            return [round(level * (trial.points - 1))]
        if trial.type == "choice":
            first, second = np.full(trial.n_options, shown[0]), np.array(shown[1:])
        else:  # calling one odd is choosing the other two
            first, second = np.roll(shown, 1), np.roll(shown, 2)
        weight = self._similarity[first, second] * np.where(first == second, 1e6, 1)  # a catch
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
