"""Real processes: killed, interrupted or on a scheduler of their own, a run ends with the same files."""

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest
from distributed import Client, WorkerPlugin

from socialsig import corpus, results
from socialsig.corpus import cluster
from socialsig.corpus.discovery import discover
from socialsig.errors import SetupError, UsageError
from tests.recordings import COMMAND, QUICK, QUICK_FLAGS, contents, wav

pytestmark = [pytest.mark.models, pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")]
PATIENCE = 300
RECORDINGS = 6


@pytest.fixture(scope="module")
def media(tmp_path_factory, talk):
    folder = tmp_path_factory.mktemp("media")
    for number in range(RECORDINGS):
        wav(folder / f"p{number}.wav", np.tile(talk, 2), start=4 * number)
    return folder


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, media):
    out = tmp_path_factory.mktemp("undisturbed")
    assert {outcome.status for outcome in corpus.analyze(media, out, QUICK)} == {"analyzed"}
    return contents(out)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextmanager
def started(*command, **options):
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@contextmanager
def midway(media, out):
    """A run on two workers that has finished some recordings and not others, and its workers."""
    environment = os.environ | {"OMP_NUM_THREADS": "4"}
    with started(*COMMAND, "analyze", media, "-o", out, *QUICK_FLAGS, "--jobs", "2", env=environment) as run:
        wait_for(lambda: results.find(out) or run.poll() is not None)
        workers = [child for child in psutil.Process(run.pid).children() if "spawn_main" in " ".join(child.cmdline())]
        assert len(workers) == 2 and len(results.find(out)) < RECORDINGS - 2
        yield run, workers


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_killed_worker_costs_nothing(media, undisturbed, tmp_path):
    with midway(media, tmp_path) as (run, workers):
        sockets = [each for process in (psutil.Process(run.pid), *workers) for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        assert [worker.environ()["OMP_NUM_THREADS"] for worker in workers] == ["2", "2"]
        workers[0].kill()
        _, complaints = run.communicate(timeout=PATIENCE)
    assert run.returncode == 0 and "Traceback" not in complaints, complaints
    assert contents(tmp_path) == undisturbed


@pytest.mark.parametrize("how", ["kill -9", "Ctrl-C"])
def test_a_stopped_run_leaves_no_workers_and_resumes(media, undisturbed, tmp_path, how):
    with midway(media, tmp_path) as (run, workers):
        run.kill() if how == "kill -9" else os.killpg(run.pid, signal.SIGINT)
        _, complaints = run.communicate(timeout=PATIENCE)
        wait_for(lambda: all(map(is_gone, workers)))
    if how == "Ctrl-C":
        assert run.returncode == 130 and "Traceback" not in complaints, complaints
    finished = {folder.name for folder in results.find(tmp_path)}
    redone = {outcome.name for outcome in corpus.analyze(media, tmp_path, QUICK) if outcome.status == "analyzed"}
    assert redone and redone.isdisjoint(finished)
    assert contents(tmp_path) == undisturbed


def test_a_separate_scheduler_gives_the_same_results(media, undisturbed, tmp_path):
    dask, about = (sys.executable, "-m", "dask"), tmp_path / "scheduler.json"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", about)
    with ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", "--port", "0", *local))
        for _ in range(2):
            stack.enter_context(started(*dask, "worker", "--nthreads", "1", "--no-nanny", *local, cwd=tmp_path))
        address = json.loads(wait_for(lambda: about.exists() and about.read_text()))["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
            outcomes = corpus.analyze(media, tmp_path / "out", QUICK, scheduler=address)
            assert list(
                client.run(lambda: "faster_whisper" in sys.modules or "onnxruntime" in sys.modules).values()
            ) == [True, True]
    assert {outcome.status for outcome in outcomes} == {"analyzed"}
    assert contents(tmp_path / "out") == undisturbed


def test_a_wrong_address_is_one_clear_error(media, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.1)
    with pytest.raises(UsageError, match="Write it like"):
        corpus.analyze(media, tmp_path, QUICK, scheduler="127.0.0.1")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(SetupError, match="No scheduler answers"):
            corpus.analyze(media, tmp_path, QUICK, scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")


class Poison(WorkerPlugin):
    """Makes the first recording kill any worker that takes it, as a decoder that crashes would."""

    def setup(self, worker):
        def update(conversation, *_):
            if conversation.name == "p0":
                os._exit(139)
            return corpus.Outcome(name=conversation.name, file="", status="analyzed")

        cluster.update = update


def test_a_recording_that_always_crashes_fails_alone(media, tmp_path):
    with cluster.local(1) as client:
        client.register_plugin(Poison())
        outcomes = list(
            cluster.update_all(
                client, [replace(each, settings=QUICK) for each in discover([media], tmp_path)[:2]], tmp_path, False
            )
        )
    assert {outcome.name: outcome.status for outcome in outcomes} == {"p0": "failed", "p1": "analyzed"}
    assert "p0.wav crashed its worker" in outcomes[-1].error + outcomes[0].error


def test_local_workers_take_no_work_from_anyone_without_this_runs_certificate():
    with cluster.local(1) as client:
        addresses = [client.scheduler.address, *client.nthreads()]
        assert client.submit(abs, -1).result() == 1 and all(each.startswith("tls://127.0.0.1:") for each in addresses)
        stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
        for address in addresses:
            with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])), 30) as plain:
                greeting = b""
                with suppress(ssl.SSLError, ConnectionError), stranger.wrap_socket(plain) as secured:
                    greeting = secured.recv(1)
                assert not greeting
