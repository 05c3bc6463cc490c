"""A table at one moment, and the reading of its endpoints."""

import json
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from typing import Any

import pyarrow as pa
from pyarrow import flight

from firth._cluster import Cluster
from firth._errors import FirthError
from firth._nodes import Node

# A node reads four endpoints at a time by default. Each batch has about 2 MiB at most.
_THREADS = 4
_QUEUED_BATCHES = 8
_GLANCE_SECONDS = 0.1


def descriptor(command: Mapping[str, object]) -> Any:
    return flight.FlightDescriptor.for_command(json.dumps(command))


class Plan:
    """Until it is closed, the cluster keeps what it reads."""

    def __init__(self, cluster: Cluster, command: Mapping[str, object]) -> None:
        def make(node: Node) -> Any:
            with node.flight() as client:
                return client.get_flight_info(descriptor(command), node.options)

        self._cluster = cluster
        info = cluster.retrying(make)
        self._endpoints = list(info.endpoints)
        self.schema: pa.Schema = info.schema
        self.cursor: str | None = json.loads(info.app_metadata or "{}").get("cursor")

    def batches(self, *, buffered: bool = False) -> Generator[pa.RecordBatch, None, None]:
        """In no fixed order. If `buffered`, each endpoint is read whole first, so that any can be read again."""
        return _side_by_side(self._endpoints, lambda endpoint: self._read(endpoint, buffered))

    def _read(self, endpoint: Any, buffered: bool) -> Generator[pa.RecordBatch, None, None]:
        attempts, given = self._cluster.attempts(), 0
        for node in attempts:
            try:
                with closing(_stream(node, endpoint.ticket)) as stream:
                    skip = given
                    for batch in list(stream) if buffered else stream:
                        rest, skip = batch.slice(min(skip, batch.num_rows)), max(0, skip - batch.num_rows)
                        if rest.num_rows:
                            given += rest.num_rows
                            attempts.have_progressed()
                            yield rest
                return
            except FirthError as failure:
                if given and not json.loads(endpoint.app_metadata)["ordered"]:
                    raise
                attempts.failed(failure)

    def close(self) -> None:
        """If no server answers, the lease lapses."""
        endpoints, self._endpoints = self._endpoints, []
        if endpoints:
            with suppress(FirthError, pa.ArrowException):
                node = self._cluster.preferred()
                with node.flight() as client:
                    list(client.do_action(("release", endpoints[0].ticket.ticket), node.options))


def _stream(node: Node, ticket: Any) -> Generator[pa.RecordBatch, None, None]:
    with node.flight() as client:
        reader = client.do_get(ticket, node.options)
        try:
            for chunk in reader:
                yield chunk.data
        finally:
            reader.cancel()


def _side_by_side(
    parts: Iterable[Any], read: Callable[[Any], Generator[pa.RecordBatch, None, None]]
) -> Generator[pa.RecordBatch, None, None]:
    left = deque(parts)
    results: queue.Queue[Any] = queue.Queue(_QUEUED_BATCHES)
    stopped = threading.Event()

    def hand_over(result: object) -> bool:
        while not stopped.is_set():
            with suppress(queue.Full):
                results.put(result, timeout=_GLANCE_SECONDS)
                return True
        return False

    def claimed() -> Iterator[Any]:
        with suppress(IndexError):
            while not stopped.is_set():
                yield left.popleft()

    def work() -> None:
        try:
            for part in claimed():
                with closing(read(part)) as batches:
                    all(hand_over(batch) for batch in batches)
            hand_over(None)
        except BaseException as failure:
            hand_over(failure)

    running = min(_THREADS, len(left))
    for _ in range(running):
        threading.Thread(target=work, name="firth-scan", daemon=True).start()
    try:
        while running:
            result = results.get()
            if isinstance(result, BaseException):
                raise result
            if result is None:
                running -= 1
            else:
                yield result
    finally:
        stopped.set()
