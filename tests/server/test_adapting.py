"""Refits, the stopping rule, and a worker that fails."""

import json
import os
import re
import signal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bayessim as bs
from bayessim.server import adapting
from bayessim.server.adapting import Adapter
from bayessim.server.database import reading
from bayessim.server.job_process import JobFailed, JobProcess
from bayessim.server.overview import overview
from bayessim.server.refit import Refit, _fitted, _judgments, refit
from tests.fits import KERNEL, coordinates

HERE = SimpleNamespace(run=lambda job, *arguments: job(*arguments))  # a worker in this process
TRUTH = coordinates(12)
SIMILARITY = bs.VirtualSubject(TRUTH, KERNEL).similarity()


def attentive(rng, similarity=SIMILARITY):
    def respond(shown):
        weights = similarity.loc[shown[0], shown[1:]].to_numpy()
        weights = np.where(np.equal(shown[1:], shown[0]), 1e9, weights)  # a catch trial
        return np.argsort(-np.log(weights) - rng.gumbel(size=8))[:2].tolist()

    return respond


class Scripted:
    """A worker whose refits find the given correlations in turn."""

    def __init__(self, site, *correlations):
        self.site, self.correlations, self.calls = site, list(correlations), []

    def run(self, job, *arguments):
        if job is not refit:
            return None
        *_, warm, confirming = arguments
        self.calls.append("confirming" if confirming else "warm" if warm else "cold")
        if isinstance(r := self.correlations.pop(0), Exception):
            raise r
        table, designed = self.site.table(), {"": [list(TRUTH.index[:9])] * 99}
        findings = {"correlation": {"all": dict(mean=r, low=r, high=r)}, "check": None, "notes": []}
        [stamp] = self.site.sql("SELECT revision, max(id) FROM study, answers")
        people = table["participant"].nunique()
        return Refit(len(table), people, confirming, r, findings, [], designed, *stamp)


def test_trials_are_designed_from_the_answers_and_the_careless_are_found(serve, study, monkeypatch):
    designs, design = [], bs.design_trials

    def recorded(*arguments, **options):
        designs.append(design(*arguments, **options))
        return designs[-1]

    def displays(table):
        shown = table[["group", "query", *(f"ref{k}" for k in range(1, 9))]].to_numpy()
        return {(group, query, frozenset(rest)) for group, query, *rest in shown}

    def saved(figure, *arguments, **options):
        drawn.extend(figure.axes[0].texts)
        save(figure, *arguments, **options)

    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", saved)
    monkeypatch.setattr(bs, "design_trials", recorded)
    site = serve(list(TRUTH.index), trials=30, catch=2, names=["a", "b"], random_share=0.3)
    rng, adapter = np.random.default_rng(0), Adapter(site.real, HERE)
    site.person().begin().finish(lambda shown: rng.permutation(8)[:2].tolist())
    assert not adapter.step()
    for _ in range(5):
        site.person().begin().finish(attentive(rng))
    assert adapter.step() and not adapter.step()
    for _ in range(2):
        site.person().begin().finish(attentive(rng))
    later = site.table().query("not catch")[180:]
    assert later.groupby("group")["source"].agg(lambda x: (x == "designed").sum()).tolist() == [
        21,
        21,
    ]

    assert displays(later.query("source == 'designed'")) <= displays(designs[-1])
    assert adapter.step()
    fit = bs.load(site.real.folder / "latest-fit.nc")
    assert fit.info["warm_start"] and len(fit.trials) == 240
    assert bs.similarity_correlation(fit.similarity(), SIMILARITY) > 0.85
    agreement = [one for (one,) in site.sql("SELECT agreement FROM people ORDER BY id")]
    assert np.argmin(agreement) == 0
    [(assured,)] = site.sql("SELECT least_correlation FROM refits ORDER BY id DESC LIMIT 1")
    assert assured == pytest.approx(bs.expected_correlation(fit)["low"].min())

    page, status = site.client.get("/researcher?secret=the-secret").text, study("status study").out
    expected = bs.expected_correlation(fit)["mean"]
    for text in (page, status):
        assert f"{expected['a']:.3f} (90%" in text and f"{expected['b']:.3f} (90%" in text
        assert "of the latest 18 were predicted" in text and f"{agreement[0]:.2f}" in text
        assert text.count("seems to guess") == 1 and "-001 seems to guess" in text
    assert "NOT converge" not in str(drawn) and "A first look" in str(drawn)
    assert "data:image/png" in page and "embedding.png" in status


def test_refits_go_on_from_one_person_to_several_and_to_a_new_group(serve):
    site = serve(list(TRUTH.index), trials=50, names=["a", "b"], assigned_by="link")
    rng, own = np.random.default_rng(0), site.real
    for people, group in enumerate("aab", 1):
        site.person(group=group).begin().finish(attentive(rng))
        found = refit(own.folder, own.study, own.stimuli, wanted=3, warm=True, confirming=False)
        assert found.n_people == people and len(found.designed[group]) == 3
        assert (found.least_correlation is None) == (group == "a")
    fit = bs.load(own.folder / "latest-fit.nc")
    assert fit.info["warm_start"] and "individual_attention" in fit.posterior


@pytest.mark.parametrize("type", ["odd-one-out", "rating"])
def test_a_refit_takes_a_stimulus_that_is_named_like_a_missing_code(serve, type):
    site = serve(["ant", "bee", "cat", "dog", "99", "-1"], type=type, trials=30)
    rng = np.random.default_rng(0)
    site.person().begin().finish(lambda shown: [int(rng.integers(3))])
    with reading(site.real.folder) as sql:
        judgments = _judgments(_fitted(sql, 0), site.real.study)
    assert len(judgments) == 30 and {"99", "-1"} <= set(judgments.stimuli)


def test_pictures_leave_most_of_the_workers_time_to_refits(serve, monkeypatch):
    site, clock = serve(list(TRUTH.index), trials=50), SimpleNamespace(now=0, drawn=[])
    fake = SimpleNamespace(monotonic=lambda: clock.now, time=adapting.time.time)
    monkeypatch.setattr(adapting, "time", fake)
    scripted = Scripted(site, 0.5, 0.6)

    def run(job, *arguments):
        if job is not refit:
            clock.drawn.append(clock.now)
            clock.now += 20
        return scripted.run(job, *arguments)

    adapter = Adapter(site.real, SimpleNamespace(run=run))
    for clock.now in (0, 100):
        site.person().begin().finish()
        assert adapter.step()
    clock.now = 200
    assert not adapter.step() and clock.drawn == [0, 200]


def test_only_a_confirmed_goal_closes_the_study_and_those_under_way_finish(serve):
    site = serve(list(TRUTH.index), trials=50, least_participants=2)
    worker = Scripted(site, 0.99, 0.96, 0.94, 0.96, 0.96, 0.9)
    adapter = Adapter(site.real, worker)
    for _ in range(3):
        site.person().begin().finish()
        last = site.person().begin()
        while adapter.step():
            pass
    assert worker.calls == ["warm", "warm", "confirming", "warm", "confirming"]
    assert site.person().arrive().json()["text"] == site.real.study.texts.closed
    assert last.finish().state["stage"] == "finished"
    assert adapter.step() and "reached its goal" in overview(site.real.folder).facts["State"]
    assert site.start(correlation=0.98).person().arrive().json()["stage"] == "trials"


def test_an_exclusion_takes_a_person_out_of_the_fit_and_reopens_the_study(serve, study):
    site = serve(list(TRUTH.index), trials=50, least_participants=1)
    worker = Scripted(site, 0.96, 0.96, 0.9)
    adapter = Adapter(site.real, worker)
    for id in ("anna", "ben"):
        site.person(id=id).begin().finish(attentive(np.random.default_rng(0)))
    assert adapter.step() and adapter.step() and "Next, stop it" in site.page()
    study("exclude study ben --why asleep")
    assert site.person().arrive(consent=False).json()["stage"] == "consent"
    assert adapter.step() and not adapter.step()
    own = site.real
    found = refit(own.folder, own.study, own.stimuli, wanted=0, warm=False, confirming=False)
    assert (found.n_trials, found.n_people) == (50, 1)


def test_the_people_still_needed_count_nobody_before_they_finish(serve):
    site = serve(list(TRUTH.index), trials=60, least_participants=1, participants=5)
    assert overview(site.real.folder).progress is None and "Too early" in site.page()
    person = site.person().begin()
    for _ in range(50):
        person.answer()
    Adapter(site.real, Scripted(site, 0.66)).step()
    found = overview(site.real.folder)
    # 1 / r - r must shrink from 0.855 to 0.103, so 417 trials, of which 60 are in hand.
    assert found.progress == (0, 7) and "room for only 4" in found.facts["More people needed"]
    low, high = map(
        int, re.match(r"About 6 \((\d+) to (\d+)\)", found.facts["More people needed"]).groups()
    )
    assert low < 6 < high


@pytest.mark.slow
def test_the_servers_designed_trials_beat_random_ones(serve):
    """After one pilot, the same people answer designed and random trials. Each half is fitted with
    the pilot, and the designed half must leave less doubt. The distance from the truth is too
    noisy in one study to compare; `server_birds` does that."""
    truth = coordinates(30)
    similarity = bs.VirtualSubject(truth, KERNEL).similarity()
    site = serve(
        list(truth.index), trials=50, random_share=0.5, correlation=0.999, dimensions=truth.shape[1]
    )
    adapter, respond = Adapter(site.real, HERE), attentive(np.random.default_rng(0), similarity)
    for _ in range(3):
        site.person().begin().finish(respond)
    for _ in range(12):
        assert adapter.step()
        for _ in range(2):
            site.person().begin().finish(respond)
    table = site.table().drop(columns=["participant", "trial", "answered"])
    errors = {}
    for source, later in table[150:].groupby("source"):
        fit = bs.Model(dimensions=truth.shape[1]).fit(
            bs.read_trials(pd.concat([table[:150], later])),
            chains=2, warmup=150, draws=400, cores=1, seed=1, check=False, progress=False,
        )  # fmt: skip
        assert len(later) == 600
        assert bs.similarity_correlation(fit.similarity(), similarity) > 0.85
        errors[source] = 1 - bs.expected_correlation(fit)["mean"].item() ** 2
    assert errors["designed"] < 0.9 * errors["random"]


def test_answers_without_structure_do_not_close_the_study(serve):
    site, rng = serve(trials=40, dimensions=2), np.random.default_rng(0)
    for _ in range(2):
        site.person().begin().finish(lambda shown: rng.permutation(8)[:2].tolist())
    own = site.real
    found = refit(own.folder, own.study, own.stimuli, wanted=0, warm=True, confirming=True)
    assert (
        found.least_correlation is None and "no better than guessing" in found.findings["notes"][-1]
    )


def test_after_a_failure_trials_are_random_and_the_researcher_is_told(serve, study, monkeypatch):
    site = serve(list(TRUTH.index), trials=50)
    worker = Scripted(site, 0.5, JobFailed("The <chain> crashed."), 0.6)
    adapter = Adapter(site.real, worker)
    site.person().begin().finish()
    adapter.step()
    site.person().begin().finish()
    with pytest.raises(JobFailed) as failure:
        adapter.step()
    adapter.note_failure(failure.value)
    site.person().begin().finish()
    assert set(site.table()["source"][100:]) == {"random"} and not adapter.step()
    assert "The &lt;chain&gt; crashed." in site.client.get("/researcher?secret=the-secret").text
    assert "<chain>" in study("status study").out

    later = adapting.time.monotonic() + adapting.FIRST_RETRY_SECONDS
    monkeypatch.setattr(
        adapting, "time", SimpleNamespace(monotonic=lambda: later, time=adapting.time.time)
    )
    assert adapter.step() and worker.calls[-1] == "cold"
    assert "<chain>" not in study("status study").out


def test_the_workers_process_reports_errors_and_its_own_death_and_starts_again():
    worker = JobProcess()
    try:
        first = worker.run(os.getpid)
        with pytest.raises(JobFailed, match="ZeroDivisionError"):
            worker.run(divmod, 1, 0)
        with pytest.raises(JobFailed, match="process died"):
            worker.run(signal.raise_signal, signal.SIGKILL)
        assert worker.run(os.getpid) not in (first, os.getpid())
    finally:
        worker.end()


def test_pairs_to_rate_are_designed_from_the_ratings(serve):
    site = serve(list(TRUTH.index), type="rating", trials=30, catch=2, random_share=0.3)
    rng, adapter = np.random.default_rng(0), Adapter(site.real, HERE)

    def rate(shown):
        return [round(np.clip(rng.normal(6 * SIMILARITY.loc[*shown] ** 0.3, 0.5), 0, 6))]

    for _ in range(2):
        for _ in range(3):
            site.person().begin().finish(rate)
        assert adapter.step()
    assert (site.table()["source"] == "designed").sum() > 40
    fit = bs.load(site.real.folder / "latest-fit.nc")
    assert len(fit.trials) == 180 and len(fit.trials.scale.levels) == 7
    [(findings,)] = site.sql("SELECT findings FROM refits ORDER BY id DESC LIMIT 1")
    check = json.loads(findings)["check"]
    assert check["rmse"] < 0.8 * check["chance_rmse"]
    assert "typical error" in overview(site.real.folder).facts["Check on random trials"]
