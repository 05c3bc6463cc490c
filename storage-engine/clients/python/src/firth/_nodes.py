"""One server's HTTP and Flight ports. Every failure leaves here as a FirthError."""

import base64
import json
import re
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import urllib3
from pyarrow import flight

from firth._errors import error, invalid

_HTTP_DISTANCE = 2
_FLIGHT_DISTANCE = 3
_CONNECT_SECONDS = 5
_CHANNEL = [
    ("grpc.enable_http_proxy", 0),
    # A server that has frozen ends its calls.
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.keepalive_timeout_ms", 15_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


@dataclass(frozen=True)
class Credentials:
    tls: bool
    ca: Path | None
    certificate: Path | None
    key: Path | None
    user: str | None
    password: str | None = field(repr=False)

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None) or (self.user is None) != (self.password is None):
            raise invalid("Give tls_certificate with tls_key, and user with password.")
        if self.user is not None and ":" in self.user:
            raise invalid("A user's name cannot have a colon.")

    def headers(self) -> dict[str, str]:
        login = base64.b64encode(f"{self.user}:{self.password}".encode()).decode()
        return {} if self.user is None else {"authorization": f"Basic {login}"}

    def context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key)
        except OSError as failure:
            files = ", ".join(str(path) for path in (self.ca, self.certificate, self.key) if path)
            raise invalid(f"One of {files} is missing, or is not what its name says in PEM: {failure}") from failure
        # Like the servers, it takes a private authority's certificate without the optional extensions.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


class _Call(flight.ClientMiddleware):  # type: ignore[misc]
    """Keeps the error code, which comes in a trailer."""

    code: str | None = None

    def received_headers(self, headers: Mapping[str, list[str]]) -> None:
        self.code = next(iter(headers.get("firth-error", [])), self.code)


class _Calls(flight.ClientMiddlewareFactory):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.of_thread = threading.local()

    def start_call(self, info: object) -> _Call:
        call: _Call = self.of_thread.call
        return call


class Node:
    def __init__(self, address: str, credentials: Credentials) -> None:
        found = re.fullmatch(r"(\[[\da-fA-F:.]+]|[\w.-]+)(?::(\d{1,5}))?", address)
        if not found or int(found[2] or 0) > 65_530:
            raise invalid(f"'{address}' is not an address. Write it as HOST:PORT, with the port of --listen.")
        self._host, self._port = found[1], int(found[2] or 9410)
        self.address = f"{self._host}:{self._port}"
        self._credentials = credentials
        self._calls = _Calls()
        host, port = urlsplit(f"//{self._host}").hostname or "", self._port + _HTTP_DISTANCE
        self._http = (
            urllib3.HTTPSConnectionPool(host, port, maxsize=8, ssl_context=credentials.context())
            if credentials.tls
            else urllib3.HTTPConnectionPool(host, port, maxsize=8)
        )
        self.options = flight.FlightCallOptions(
            headers=[(name.encode(), value.encode()) for name, value in credentials.headers().items()],
            # Some engines cannot take gRPC's buffers as they lie.
            read_options=pa.ipc.IpcReadOptions(ensure_alignment=pa.ipc.Alignment.At64Byte),
        )

    def request(
        self, method: str, url: str, body: bytes | None, headers: dict[str, str], seconds: float | None
    ) -> bytes:
        timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=seconds)
        headers = headers | self._credentials.headers()
        try:
            reply = self._http.urlopen(method, url, body, headers, retries=False, timeout=timeout)
        except urllib3.exceptions.HTTPError as failure:
            if isinstance(failure, urllib3.exceptions.SSLError) and "EOF" not in str(failure):
                raise error("UNAUTHENTICATED", f"TLS with {self.address} has failed: {failure}") from failure
            unsent = isinstance(failure, urllib3.exceptions.ConnectTimeoutError)
            hint = "" if unsent or self._credentials.tls else " If it uses TLS, give tls_ca."
            message = f"No Firth server answers at {self.address}: {failure}{hint}"
            raise error("UNAVAILABLE" if unsent else "OUTCOME_UNKNOWN", message) from failure
        if reply.status < 300:
            return reply.data
        if reply.headers.get("Content-Type") != "application/json":
            raise error(
                "OUTCOME_UNKNOWN", f"What answers at {self.address} is not Firth. Its status is {reply.status}."
            )
        refusal = json.loads(reply.data)
        raise error(refusal["code"], refusal["message"])

    @cached_property
    def _flight(self) -> Any:
        given = self._credentials
        files = {"tls_root_certs": given.ca, "cert_chain": given.certificate, "private_key": given.key}
        return flight.FlightClient(
            f"{'grpc+tls' if given.tls else 'grpc'}://{self._host}:{self._port + _FLIGHT_DISTANCE}",
            middleware=[self._calls],
            generic_options=_CHANNEL,
            **{name: path.read_bytes() for name, path in files.items() if path},
        )

    @contextmanager
    def flight(self) -> Iterator[Any]:
        """A Flight client for one call, which the same thread must begin at once."""
        call = self._calls.of_thread.call = _Call()
        try:
            yield self._flight
        except (pa.ArrowException, flight.FlightError, OSError) as failure:
            words = re.sub(r"(?s)^.*?with message: |\.? ?(Detail: \w+|gRPC client debug context:).*", "", str(failure))
            if call.code:
                raise error(call.code, words.rstrip(".") + ".") from None
            if isinstance(failure, flight.FlightError):
                raise error("UNAVAILABLE", f"No Firth server answers Flight at {self.address}: {words}") from failure
            raise

    def close(self) -> None:
        self._http.close()
        if "_flight" in vars(self):
            self._flight.close()
