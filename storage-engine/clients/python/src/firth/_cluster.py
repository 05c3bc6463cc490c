"""Calls whichever server answers."""

import json
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import pyarrow as pa

from firth._errors import ExistsError, FirthError, NotFoundError, OutcomeUnknownError, UnavailableError, error, invalid
from firth._nodes import Credentials, Node

T = TypeVar("T")
PASSING = (UnavailableError, OutcomeUnknownError)
_ARROW = "application/vnd.apache.arrow.stream"
# A node itself gives up on its cluster after 30 seconds, and a request may first wait 20 for records.
_ANSWER_SECONDS = 55.0


class Attempts:
    """The nodes to try, until the time since the first failure is up. Whoever loops reports each failure."""

    def __init__(self, cluster: "Cluster", seconds: float) -> None:
        self._cluster = cluster
        self._seconds = seconds
        self._failures = 0
        self._deadline = 0.0

    def __iter__(self) -> Iterator[Node]:
        while True:
            self._node = self._cluster.preferred()
            yield self._node

    def have_progressed(self) -> None:
        self._failures = 0

    def failed(self, failure: FirthError) -> None:
        """Returns if there is to be another attempt. Each node gets at least one."""
        if not isinstance(failure, PASSING):
            raise failure
        if self._failures == 0:
            self._deadline = time.monotonic() + self._seconds
        self._failures += 1
        self._cluster.pass_over(self._node)
        if self._failures >= len(self._cluster.nodes):
            if time.monotonic() >= self._deadline:
                raise UnavailableError("UNAVAILABLE", str(failure)) from failure
            time.sleep(min(1.0, 0.05 * self._failures) * random.uniform(0.5, 1))


class Cluster:
    def __init__(self, addresses: Sequence[str], credentials: Credentials, retry_seconds: float) -> None:
        if not addresses:
            raise invalid("Give the address of at least one server.")
        self.nodes = [Node(address.strip(), credentials) for address in addresses]
        self.credentials = credentials
        self._retry_seconds = retry_seconds
        self._preferred = self.nodes[0]
        self._closed = False

    def preferred(self) -> Node:
        if self._closed:
            raise invalid("The connection is closed.")
        return self._preferred

    def pass_over(self, node: Node) -> None:
        if self._preferred is node:
            self._preferred = self.nodes[(self.nodes.index(node) + 1) % len(self.nodes)]

    def attempts(self, seconds: float | None = None) -> Attempts:
        return Attempts(self, self._retry_seconds if seconds is None else seconds)

    def retrying(self, call: Callable[[Node], T], seconds: float | None = None) -> T:
        attempts = self.attempts(seconds)
        nodes = iter(attempts)
        while True:
            try:
                return call(next(nodes))
            except FirthError as failure:
                attempts.failed(failure)

    def ask(
        self, method: str, path: Sequence[str], body: object = None, *, endless: bool = False, **query: object
    ) -> Any:
        """For a request that is safe to repeat."""
        seconds = None if endless else _ANSWER_SECONDS
        return json.loads(self.retrying(lambda node: node.request(method, _url(path, query), _json(body), {}, seconds)))

    def ask_for_arrow(self, method: str, path: Sequence[str], body: object = None, **query: object) -> pa.Table:
        content, headers = _json(body) if not isinstance(body, pa.Table) else _stream(body), {"Accept": _ARROW}
        headers |= {"Content-Type": _ARROW} if isinstance(body, pa.Table) else {}
        answer = self.retrying(lambda node: node.request(method, _url(path, query), content, headers, _ANSWER_SECONDS))
        return pa.ipc.open_stream(answer).read_all()

    def change(self, method: str, path: Sequence[str], body: object = None, **query: object) -> None:
        """For one that makes or drops something. A repeat cannot tell its own work from another's."""
        in_doubt = False

        def attempt(node: Node) -> bytes:
            nonlocal in_doubt
            try:
                return node.request(method, _url(path, query), _json(body), {}, _ANSWER_SECONDS)
            except OutcomeUnknownError:
                in_doubt = True
                raise

        try:
            self.retrying(attempt)
        except (ExistsError, NotFoundError, UnavailableError) as failure:
            if in_doubt:
                raise error("OUTCOME_UNKNOWN", f"An answer was lost, and then: {failure}") from failure
            raise

    def close(self) -> None:
        self._closed = True
        for node in self.nodes:
            node.close()


def _url(path: Sequence[str], query: Mapping[str, object]) -> str:
    if any(part in ("", ".", "..") for part in path):
        raise invalid("A name cannot be empty, or only dots.")
    given = urlencode({name: value for name, value in query.items() if value is not None}, quote_via=quote)
    return "/v1/" + "/".join(quote(part, safe="") for part in path) + (f"?{given}" if given else "")


def _json(body: object) -> bytes | None:
    return None if body is None else json.dumps(body).encode()


def _stream(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())
