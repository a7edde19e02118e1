"""The real command on loopback: rehearsals, kills, and the reverse proxy of the manual."""

import secrets
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import psutil
import pytest

import bayessim as bs
from analyses.benchmarks import server_load
from analyses.benchmarks.served_study import Server, new_study, noise_images
from bayessim.server import open_files
from bayessim.server.rehearsal import Rehearsal
from tests.server.stand_ins import caddy, eventually

WORDS = [f"word {i:02}" for i in range(12)]


def test_from_images_to_designed_trials_and_an_export(study):
    noise_images(Path("images"), 12, 16)
    study("init s --stimuli images")
    assert "not been served" in study("status s").out
    with Server(Path("s")) as server:
        own = psutil.Process(server.process.pid)
        assert {one.laddr.ip for one in own.net_connections() if one.status == "LISTEN"} == {
            "127.0.0.1"
        }
        assert "being served already" in study("serve s --port 0").err
        rehearse = f"rehearse {server.url} --participants 2 --seconds 0 --seed 1"
        assert "2 finished" in study(rehearse).out
        eventually(lambda: server_load.count(server.folder, "refits"))

        workers = own.children()
        for worker in workers:  # however long the worker takes, no request waits for it
            worker.suspend()
        assert "126 answers saved" in study(rehearse).out
        for worker in workers:
            worker.resume()
        assert httpx2.get(server.researcher_url, trust_env=False).status_code == 200
        server.kill()
        eventually(lambda: not any(map(is_alive, workers)), 30)

    study("export s --rehearsal -o trials.csv")
    trials = bs.read_trials("trials.csv")
    assert len(trials) == 240 and (trials.to_frame()["source"] == "designed").any()
    assert trials.catch["passed"].all()
    assert Path("s/secret.txt").stat().st_mode & 0o077 == Path("s/data").stat().st_mode & 0o077 == 0
    assert not [path for path in Path("s").rglob("*.*") if b"127.0.0.1" in path.read_bytes()]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_acknowledged_answers_survive_a_kill(tmp_path):
    found = server_load.kills(tmp_path, times=1, people=4, trials=18)
    assert (found["lost"], found["extra"], found["finished"]) == (0, 0, 4)
    assert found["acknowledged_at_each_kill"][0] < found["acknowledged"] == found["stored"] == 92


@pytest.mark.slow
def test_a_crowd_under_a_limit_of_256_open_files(tmp_path):
    """Each person keeps six connections, as a browser does, and the limit cannot be raised."""
    images = noise_images(tmp_path / "images", 9, 1000)  # too large to be read at once

    def take_part(url):
        token = {"X-Participant": secrets.token_hex(16)}
        with (
            httpx2.Client(
                base_url=url, headers=token, trust_env=False, timeout=120, verify=tls
            ) as client,
            ThreadPoolExecutor(6) as connections,
        ):
            trial = client.post("api/arrive", json={"consent": True}).json()["trials"][0]
            replies = list(connections.map(client.get, [one["url"] for one in trial["shown"]]))
            together.wait(120)
            answer = {"trial": trial["id"], "response": [0, 1], "rt_ms": 100}
            return [one.status_code for one in (*replies, client.post("api/answer", json=answer))]

    together, tls = threading.Barrier(100), ssl.create_default_context()
    open_files.raise_the_limit()
    with Server(new_study(tmp_path / "s", images), 256) as server, ThreadPoolExecutor(100) as crowd:
        assert list(crowd.map(take_part, [server.url] * 100)) == [[200] * 10] * 100
    assert "open files" not in (server.folder / "server.log").read_text()


def test_a_port_that_is_taken_and_a_server_that_is_absent(study):
    new_study(Path("s"), WORDS)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Give another --port" in study(f"serve s --port {taken.getsockname()[1]}").err
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "No study answers" in study(f"rehearse 127.0.0.1:{closed.getsockname()[1]}").err


@pytest.mark.slow
@pytest.mark.parametrize("task", ["choice", "odd-one-out"])
def test_a_rehearsal_runs_until_its_goal_and_then_turns_people_away(study, task):
    folder = new_study(
        Path("s"), WORDS, type=task, trials=90, least_participants=4, correlation=0.8
    )
    with Server(folder) as server:
        Rehearsal(server.url, seconds=0, seed=1).run(8)
        eventually(lambda: "reached its goal" in study("status s --rehearsal").out)
        assert "0 finished, and 20 were turned away" in study(f"rehearse {server.url}").out
    assert server.process.returncode == 143
    assert "Traceback" not in (folder / "server.log").read_text()


@pytest.mark.slow
def test_without_a_toolchain_the_study_goes_on_and_says_so(study, monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "nowhere"))
    monkeypatch.setenv("BAYESSIM_NO_INSTALL", "1")
    with Server(new_study(Path("s"), WORDS)) as server:
        Rehearsal(server.url, seconds=0).run(1)
        eventually(lambda: "ToolchainError" in study("status s --rehearsal").out, 60)
        assert Rehearsal(server.url, seconds=0).run(2) == ["finished"] * 2
    assert "A refit failed" in Path("s/server.log").read_text()


@pytest.mark.slow
def test_the_manuals_reverse_proxy(tmp_path, monkeypatch):
    folder = new_study(tmp_path / "s", noise_images(tmp_path / "i", 9), trials=5)
    with Server(folder) as server, caddy(tmp_path, server.port) as url:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "caddy/pki/authorities/local/root.crt"))
        assert Rehearsal(url, seconds=0).run(3) == ["finished"] * 3
        tls = ssl.create_default_context()
        with httpx2.Client(base_url=url, verify=tls, trust_env=False) as client:
            assert client.get("/rehearsal").headers["location"] == f"{url}/rehearsal/"
            assert client.get("/researcher").status_code == 403
            server.kill()
            assert client.get("/?PROLIFIC_PID=anna").status_code == 502
    log = (tmp_path / "caddy.log").read_text()
    assert "remote_ip" not in log and "anna" not in log
