import base64
import errno
import os
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.report import findings, methods, page_tables, people_tables, trust, write_report
from tests.features.studies import DUAL, fake_feature_fit, feature_table, simulate
from tests.fits import coordinates, fake_fit, noisy_draws
from tests.plots.studies import AWKWARD, families, full_fit, people_fit, plain_fit, stuck_fit

SCRIPT = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.tags, self.sections = path, [], {None: ""}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section":
            self.sections[dict(attributes)["id"]] = ""

    def handle_data(self, text):
        self.sections[list(self.sections)[-1]] += text + " "

    def values(self, *names):
        return [found[name] for _, found in self.tags for name in names if name in found]


@pytest.fixture(scope="module")
def fit():
    return full_fit(names=AWKWARD, groups=("<b>$x^$", "novice"))


@pytest.fixture(scope="module")
def page(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    options = {"stimuli": families(fit), "color": "family", "held_out": fit.trials[:60]}
    return Page(write_report(fit, path, title=SCRIPT, **options))


def test_the_map_and_the_findings_come_first(page, fit):
    sections = ["map", "findings", "verdict", "data", "figures", "tables", "people", "methods"]
    assert list(page.sections)[1:] == sections
    assert fit.diagnose().evidence in page.sections["verdict"]


def test_findings_name_the_careless_people():
    fit = full_fit()
    people = fit.participants()
    lapses = fit.posterior["lapse"].mean(("chain", "draw")).to_pandas()
    assert f"that of {lapses.idxmax()!r}: {lapses.max():.0%}" in " ".join(trust.of_people(people))
    _, habit = trust.of_people(people.assign(same_position=[1, *[0.5] * 5]))
    assert habit == "1 participant almost always chose the same position: 'p00'."


def test_findings_give_the_reliability(page, fit):
    value = fit.reliability()["value"].droplevel("kind")
    text = page.sections["findings"]
    assert f"true ones at about {value['correlation with the truth']:.2f}" in text
    assert f"{value['accuracy']:.0%} of left-out trials" in text


@pytest.mark.parametrize(("noise", "warned"), [(0.02, False), (0.2, True)])
def test_a_study_that_is_too_small_is_called_so(noise, warned):
    fit = fake_fit(noisy_draws(coordinates(10), noise=noise))
    fit.finds_structure = True
    assert any("too small to trust its map" in text for text in findings.warnings(fit)) == warned


@pytest.mark.parametrize(
    ("experts", "expected"),
    [
        ((1.6, 0.4), "'expert' favours dimension 1 over dimension 2 more than group 'novice'"),
        ((0.4, 1.6), "'novice' favours dimension 1 over dimension 2 more than group 'expert'"),
        ((1.0, 1.0), "No difference in attention"),
    ],
)
def test_findings_say_who_favours_which_dimension(experts, expected):
    base = full_fit(draws=25)
    noise = np.random.default_rng(0).lognormal(0, 0.005, (4, 25, 2, 2))
    weights = (("group", "dimension"), noise * [experts, (1, 1)])
    fit = fake_fit(base.posterior["z"].values, base.trials, attention=weights)
    fit.finds_structure = True
    text = " ".join(findings.of_fit(fit, None))
    assert expected in text
    if experts[0] != experts[1]:  # by a factor of 4
        assert re.search(r"is 1.3[89] \(90% interval 1.37 to 1.40\).*too narrow", text)


def test_a_fit_without_structure_has_no_findings():
    fit = full_fit()
    fit.finds_structure = False
    assert "NO structure" in findings.warnings(fit)[-1]
    assert not re.search("dimension|%", " ".join(findings.of_fit(fit, None)))


def test_fewer_draws_give_the_score_of_all_and_leave_the_fit_alone(fit):
    [scores] = (x for x in page_tables.of_fit(fit, None) if x.title == "Fit to the trials")
    assert "200 draws" in scores.text and fit.predictor.n_draws == 600
    assert float(scores.rows[-1][2]) == pytest.approx(fit.score().loc["all", "loss"], abs=0.01)


def test_no_table_is_cut_short():
    fit = people_fit(9, 5, people=420, draws=5)
    found = {table.title: table for table in people_tables.of_fit(fit, fit.participants())}
    assert [sorted(table.people) for table in found.values()] == [
        sorted(fit.trials.participants)
    ] * 3
    mean, _, low, high = fit.participant_attention().loc[("p419", 5)]
    [row] = (row for row in found["Participants' attention"].rows if row[0] == "p419")
    assert row[5] == f"{mean:z.2f} ({low:z.2f} to {high:z.2f})"
    person, mean, nearest, *_ = found["How alike participants are"].rows[0]
    own = fit.participant_correlation(person)["mean"].droplevel(0)
    assert (mean, nearest) == (f"{own.mean():.3f}", own.idxmax())


def test_only_notes_that_the_fit_warns_of_cast_doubt():
    fit = plain_fit(draws=250)
    fit.info["remedies"] = ["All chains ran on."]
    assert findings.remarks(fit) == ([], ["All chains ran on."])
    fit = plain_fit(draws=250)
    fit.finds_structure = False
    assert "no structure" in findings.remarks(fit)[0][0]


def test_only_long_tables_are_folded(page):
    found = []
    for tag, attributes in page.tags:
        if attributes.get("class") == "prose":
            break
        if tag == "details":
            found.append(["open" in attributes, -1])
        elif tag == "tr":
            found[-1][1] += 1
    assert {shown for shown, _ in found} == {True, False}
    assert all(shown == (rows <= 6) for shown, rows in found)


def test_no_probability_looks_like_a_p_value(page):
    images = [base64.b64decode(url.partition(",")[2]).decode() for url in page.values("src")]
    text = " ".join([*images, *page.sections.values()])
    assert "Dimensions that matter: 2" in text and not re.search(r"\bp ?[=<] ?0", text)


def test_the_page_needs_no_other_file(page):
    assert all(url.startswith(("data:", "#")) for url in page.values("src", "srcset", "href"))
    assert not re.search(r"url\(|@import", page.sections[None])
    assert not plt.get_fignums()


def test_labels_stay_text(page):
    html = page.path.read_text(encoding="utf-8")
    assert SCRIPT not in html and "<b>$x" not in html
    assert SCRIPT in page.sections[None] and "<b>$x^$ / novice" in page.sections["tables"]
    images = [base64.b64decode(url.partition(",")[2]) for url in page.values("src", "srcset")]
    texts = {node.text for image in images for node in ElementTree.fromstring(image).iter()}
    assert {SCRIPT, "$5 $\\frac$", "猫", "007", "family 2"} <= texts


def test_every_figure_and_number_is_there(page, fit):
    for title in (
        "Tree",
        "Shepard",
        "Similarity",
        "Kernel",
        "Attention",
        "Participants",
        "Calibration",
    ):
        assert title in page.sections["figures"]
    assert "Embedding" in page.sections["map"]
    tables, tau = " ".join(page.sections["tables"].split()), fit.posterior["tau"].values
    assert f"tau {tau.mean():.3f} {tau.std():.3f}" in tables
    assert f"all 60 {-fit.log_predictive(fit.trials[:60]).mean():.3f}" in tables


@pytest.mark.parametrize(
    ("sampler", "used", "unused"),
    [
        ("nuts", "No-U-Turn.*acceptance of 0.9.*depth of 10", "Langevin|Leimkuhler"),
        ("langevin", "BAOAB.*without a Metropolis", "No-U-Turn|acceptance|tree"),
    ],
)
def test_methods_name_the_sampler_and_cite_in_full(sampler, used, unused):
    fit = plain_fit(draws=30)
    fit.diagnose()  # of the draws as they are
    fit.info["sampler"] = sampler
    text, references = methods.paragraph(fit), methods.references([fit])
    assert re.search(used, text) and not re.search(unused, " ".join([text, *references]))
    cited = re.findall(r"([A-Z]\w+)(?: et al.| & \w+)?, (\d{4})", text)
    assert sorted(cited) == [re.match(r"(\w+).*?\((\d{4})", full).groups() for full in references]


def test_methods_count_catch_trials():
    fit = plain_fit(draws=30)
    catch = {"query": "s00", "ref1": ["s00", "s00", "s01"], "ref2": ["s01", "s02", "s00"]}
    catch = pd.DataFrame(catch).assign(catch=True, n_select=1)
    table = pd.concat([fit.trials.to_frame().assign(catch=False), catch], ignore_index=True)
    fit.trials = bs.read_trials(table)
    assert "3 further catch trials (2 passed)" in methods.paragraph(fit)


def test_methods_give_what_was_used_and_nothing_else(fit, page):
    text = " ".join(page.sections["methods"].split())
    for used in ("180 similarity judgments", "tau LogNormal(0, 0.4)", "beta fixed at 10"):
        assert used in text
    for used in ("smoothed", "lapses", "4 chains of 150", "seed 0", f"bayessim {bs.__version__}"):
        assert used in text
    assert "Settings" in page.sections["tables"]
    assert all(f"({kind})" in text for kind in fit.trials.types)
    plain = methods.paragraph(plain_fit())
    assert not re.search("smoothed|lapse|sharpness|attention|participant|catch", plain)


def test_a_comparison_shows_the_best_and_flags_the_unconverged(tmp_path):
    with pytest.warns(bs.ConvergenceWarning):
        page = Page(write_report({SCRIPT: stuck_fit(), "good": plain_fit()}, tmp_path / "a.html"))
    assert list(page.sections)[2:5] == ["findings", "verdict", "comparison"]
    assert f"{SCRIPT}: NOT converged" in page.sections["verdict"]
    assert "Try:" in page.sections["verdict"] and "Figures of good" in page.sections["figures"]
    assert "did NOT converge" in page.sections["methods"]


def test_a_feature_fit_gets_weights_in_place_of_an_embedding(tmp_path):
    page = Page(write_report(fake_feature_fit(), tmp_path / "features.html"))
    assert "Feature weights" in page.sections["figures"]
    assert "map" not in page.sections
    assert "Klauninger" in page.sections["methods"]


def test_a_failed_fit_is_judged_in_the_verdicts_words_alone(tmp_path):
    fit = stuck_fit()
    text = Page(write_report(fit, tmp_path / "page.html")).sections["verdict"]
    assert "did NOT converge" in findings.warnings(fit)[0]
    verdict = fit.diagnose()
    said = [x for problem in verdict.problems for x in (problem.finding, problem.advice)]
    for sentence in (verdict.evidence, *said, *verdict.notes, "Try:", "Note:", "Good to know:"):
        text = text.replace(sentence, "")
    assert text.split() == ["Verdict", "NOT", "converged"]


def test_more_groups_than_colours(tmp_path):
    groups = [f"g{i:02}" for i in range(57)]
    fit = full_fit(people=57, groups=groups, draws=10)
    page = Page(write_report(fit, tmp_path / "page.html"))
    assert "g00 / g56" in page.sections["tables"]
    assert "Attention by group" in page.sections["figures"]
    trials = simulate(feature_table(12), DUAL, dict.fromkeys(groups, 0.3), 200)
    assert len(fake_feature_fit(trials=trials).plot_alpha().get_legend().get_texts()) == 2


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda fit, path: bs.export_tables(fit, path.parent), "coordinates.csv"),
        (write_report, "a"),
    ],
)
def test_a_full_disk_leaves_the_old_file(write, name, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(bs.InputError, match="No space left"):
        write(plain_fit(draws=10), tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


def test_mistakes_leave_the_old_page(fit, tmp_path):
    path = tmp_path / "page.html"
    path.write_text("old")
    for given, options, message in [
        ("fit.nc", {}, "needs sampled fits"),
        ({}, {}, "no fits"),
        (fit, {"color": "family"}, "no table"),
        ({"a": fit, "b": plain_fit()}, {}, "different trials"),
    ]:
        with pytest.raises(bs.InputError, match=message):
            write_report(given, path, **options)
    assert path.read_text() == "old"
    with pytest.raises(bs.InputError, match="no folder"):
        write_report(fit, tmp_path / "missing" / "page.html")
