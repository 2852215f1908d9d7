"""Runs recordings on Dask workers, which read the media and write the results themselves."""

import logging
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path

import dask
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker
from distributed.client import FutureCancelledError
from distributed.comm import get_address_host_port

from socialsig._version import __version__
from socialsig.corpus.worker import ProgressLines, failure, update
from socialsig.errors import SetupError, UsageError
from socialsig.models import threads
from socialsig.pipeline.planning import Conversation
from socialsig.results.atomic import make_folder
from socialsig.results.gathered import Outcome

log = logging.getLogger(__name__)

_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_CONNECT_SECONDS = 10
# A process's models serve one recording at a time, however many threads its worker was given.
_one_at_a_time = threading.Lock()


class _IgnoreInterrupts(WorkerPlugin):
    """Makes a worker ignore Ctrl-C, which reaches the whole process group. The main process stops the workers."""

    def setup(self, worker: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def local(workers: int) -> Iterator[Client]:
    """A cluster on loopback whose workers share the cores between them, and end with this process.

    It takes connections only with a certificate that is made for this run, so other users cannot run code on it.
    """
    options = {
        # These status pages would need no certificate.
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.scheduler.allowed-failures": 1,
        "distributed.scheduler.worker-saturation": 1.0,
        # Models hold the interpreter for long, and a laptop can sleep. Neither means that a worker is lost.
        "distributed.scheduler.worker-ttl": None,
        # Dask's watch on itself would take several per cent of a core in every process.
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "30s",
        "distributed.admin.system-monitor.gil.enabled": False,
    }
    with (
        _thread_limit(max(1, threads() // workers)),
        dask.config.set(options),
        tempfile.TemporaryDirectory(prefix="socialsig-dask-", ignore_cleanup_errors=True) as scratch,
    ):
        try:
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                host="127.0.0.1",
                security=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                local_directory=scratch,
                silence_logs=logging.CRITICAL,
            )
        except (OSError, RuntimeError) as error:
            raise SetupError(f"The local workers could not be started ({error}). Run without jobs.") from error
        with cluster, Client(cluster, set_as_default=False) as client:
            client.register_plugin(_IgnoreInterrupts())
            yield client
            # Dask fails to close a worker that it is just starting again after a crash.
            with suppress(TimeoutError):
                client.wait_for_workers(workers, _CONNECT_SECONDS)


@contextmanager
def existing(address: str) -> Iterator[Client]:
    _wait_for(address)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise SetupError(f"{address} does not answer as a Dask scheduler ({error}). Check its port.") from error
    with client:
        if not client.nthreads():
            log.info("The scheduler at %s has no workers yet. Waiting for them.", address)
        yield client


def _wait_for(address: str) -> None:
    """Wait until the address answers. Dask's client takes long to give up on a wrong one, and cannot be closed."""
    try:
        host_and_port = get_address_host_port(address)
    except ValueError as error:
        raise UsageError(f"{address!r} is not a scheduler's address. Write it like tcp://node1:8786.") from error
    deadline = time.monotonic() + _CONNECT_SECONDS
    while True:
        try:
            socket.create_connection(host_and_port, _CONNECT_SECONDS).close()
            return
        except OSError as error:
            # It may just be starting.
            if not isinstance(error, ConnectionRefusedError) or time.monotonic() > deadline:
                cause = error.strerror or error
                raise SetupError(f"No scheduler answers at {address} ({cause}). Start `dask scheduler`.") from error
        time.sleep(0.2)


def update_all(
    client: Client,
    conversations: Sequence[Conversation],
    output: Path,
    force: bool,
    *,
    log_progress: bool = False,
) -> Iterator[Outcome]:
    """Each recording's outcome, as it finishes. With `log_progress`, the workers' progress is logged here."""
    make_folder(output)
    topic = _progress_topic(client) if log_progress else None

    def attempt(batch: Sequence[Conversation]) -> Iterator[tuple[Conversation, Outcome | None]]:
        arguments = (output.absolute(), force, topic, __version__)
        futures = {client.submit(_work, (each.absolute(), *arguments), pure=False): each for each in batch}
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome, messages = future.result()
            except KilledWorker:
                yield futures[future], None
            except FutureCancelledError as error:
                raise SetupError("The scheduler was lost. Run again: finished recordings are kept.") from error
            except Exception as error:  # `update` returns its own failures, so the worker could not even call it.
                way_out = "Give every worker this environment, with socialsig installed."
                yield futures[future], failure(futures[future], f"A worker could not start ({error}). {way_out}")
            else:
                for level, message in messages:
                    log.log(level, "%s", message)
                yield futures[future], outcome

    suspects = []
    for conversation, outcome in attempt(conversations):
        if outcome:
            yield outcome
        else:
            suspects.append(conversation)
    # Dask blames a crash on everything that the worker held. Alone, only the guilty recording fails again.
    for suspect in suspects:
        for _, outcome in attempt([suspect]):
            yield outcome or failure(
                suspect, f"{suspect.files[0]} crashed its worker each time. Check the free memory, and that it plays."
            )


def _progress_topic(client: Client) -> str:
    """A topic of Dask events whose lines are logged until the client closes. Other runs may share the cluster."""
    topic = f"socialsig-progress-{uuid.uuid4().hex}"
    client.subscribe_topic(topic, lambda event: log.info("%s", event[1]))
    return topic


def _work(task: tuple[Conversation, Path, bool, str | None, str]) -> tuple[Outcome, list[tuple[int, str]]]:
    conversation, output, force, topic, version = task
    if version != __version__:
        raise SetupError(f"it has socialsig {__version__}, not {version}")
    if not output.is_dir():
        raise SetupError(f"it cannot see {output}, which must be on a shared file system")
    progress = ProgressLines(conversation.name, partial(get_worker().log_event, topic)) if topic else None
    # A worker's warnings are collected, to be shown where the user is.
    logger, collector = logging.getLogger("socialsig"), BufferingHandler(capacity=sys.maxsize)
    with _one_at_a_time:
        logger.addHandler(collector)
        try:
            outcome = update(conversation, output, force, progress)
        finally:
            logger.removeHandler(collector)
    return outcome, [(record.levelno, record.getMessage()) for record in collector.buffer]


@contextmanager
def _thread_limit(count: int) -> Iterator[None]:
    """Sets the numerical libraries' thread limits in the environment, for the workers to inherit as they load."""
    before = dict(os.environ)
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(count)))
    try:
        yield
    finally:
        # Dask adds variables of its own.
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
