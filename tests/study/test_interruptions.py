"""Real processes, real signals and a real cluster on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import errscope as es
from errscope.execution.progress import listening
from errscope.execution.tasks import Executor, Task

# Logs each fit, and hangs from the third on for as long as the file `hold` exists.
SLOW_MODEL = """
import pathlib, time
from sklearn.naive_bayes import GaussianNB

class Slow(GaussianNB):
    def fit(self, X, y):
        with open("fits", "a") as log:
            log.write(".")
        while pathlib.Path("hold").exists() and len(pathlib.Path("fits").read_text()) > 2:
            time.sleep(0.01)
        return super().fit(X, y)
"""
FIT = "fit customers.csv --target churn --quick --folds 5 --jobs 1 --model slow.py:Slow"


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_fit_keeps_the_earlier_run_and_resumes(errscope, customers, how, code):
    customers().write_csv("customers.csv")
    errscope("fit customers.csv --target churn --quick --family tree")
    earlier = {file: file.read_bytes() for file in Path("run").iterdir()}
    Path("slow.py").write_text(SLOW_MODEL)
    Path("hold").touch()
    Path("fits").touch()
    command = [sys.executable, "-m", "errscope", *FIT.split()]

    def hear_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a job in the background inherits "ignore"

    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=hear_interrupts) as process:
        wait_for(lambda: Path("fits").read_text() == "...")
        process.send_signal(how)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == code
    assert {file: file.read_bytes() for file in Path("run").iterdir()} == earlier

    Path("hold").unlink()
    Path("fits").write_text("")
    assert b"Resuming" in subprocess.run(command, check=True, capture_output=True).stderr
    assert len(Path("fits").read_text()) == 3 + 1  # the folds that were left, and the final fit
    assert not Path(".run.resume").exists()


@pytest.fixture
def client():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


def kill_when_under_way(client, count):
    """A progress listener that kills workers once, part of the way through a batch."""
    victims = list(client.run(os.getpid).values())[:count]

    def listener(_, share_done):
        while victims and 0 < share_done < 1:
            os.kill(victims.pop(), signal.SIGKILL)

    return listener, victims


def test_a_cluster_gives_the_local_result_though_a_worker_dies(client, customers):
    study = es.Study(customers(), target="churn", goal=0.2)
    listener, victims = kill_when_under_way(client, 1)
    with listening(listener):
        remote = study.fit(client=client)
    assert not victims
    assert remote == study.fit()


def test_the_command_line_uses_the_scheduler(client, errscope, customers):
    customers().write_csv("customers.csv")
    line = "fit customers.csv --target churn --quick --family tree --json"
    before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    remote = errscope(f"{line} --scheduler {client.scheduler.address}").json()
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    assert remote["selection"] == errscope(line).json()["selection"]


def test_data_is_sent_again_when_every_worker_dies(client):
    def slowly_add(values, more):
        time.sleep(0.1)
        return {"sum": values + more}

    listener, victims = kill_when_under_way(client, 2)
    tasks = [Task(slowly_add, (more,)) for more in range(12)]
    with listening(listener):
        outcomes = Executor(client=client).run(np.arange(2), tasks, "Adding")
    assert not victims
    assert [outcome["sum"][1] for outcome in outcomes] == list(range(1, 13))


def test_an_unreachable_scheduler_is_named(errscope, customers, monkeypatch):
    monkeypatch.setattr("errscope.execution.cluster.CONNECT_SECONDS", 1)
    customers().write_csv("customers.csv")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        answer = errscope(f"fit customers.csv --target churn --scheduler {address}")
    assert answer.code == 2
    assert address in answer.err
