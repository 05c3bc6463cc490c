"""Server processes, and the Python modules that protoc makes of the published .proto files."""

import importlib
import itertools
import json
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import grpc
import pymongo
import pytest

HOME = Path(__file__).parents[5]
PATIENCE_SECONDS = 180
NAMES = (f"t{number}" for number in itertools.count())


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Node:
    process: subprocess.Popen[bytes]

    def __init__(self, port: int) -> None:
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.url = f"http://127.0.0.1:{port + 2}"
        self.flight = f"grpc://127.0.0.1:{port + 3}"

    def http(self, method: str, path: str, body: object = None) -> bytes:
        return self.send(method, path, None if body is None else json.dumps(body).encode())

    def send(self, method: str, path: str, body: bytes | None) -> bytes:
        request = urllib.request.Request(self.url + path, body)
        request.method = method
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=PATIENCE_SECONDS) as reply:
            return bytes(reply.read())

    def rest(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self.http(method, path, body))

    def is_healthy(self) -> bool:
        with suppress(OSError):
            return self.http("GET", "/health") == b"ok\n"
        return False

    def create(self, columns: dict[str, str], options: dict[str, str]) -> str:
        name = next(NAMES)
        listed = [{"name": column, "type": kind} for column, kind in columns.items()]
        self.rest("POST", "/v1/tables", {"name": name, "columns": listed, "options": options})
        return name

    def write(self, table: str, rows: list[dict[str, Any]]) -> None:
        self.rest("POST", f"/v1/tables/default/{table}/rows", rows)

    def tier(self, table: str) -> None:
        self.rest("POST", f"/v1/tables/default/{table}/tier")

    def channel(self) -> grpc.Channel:
        return grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])


def are_free(ports: range) -> bool:
    with suppress(OSError):
        for port in ports:
            socket.create_server(("127.0.0.1", port)).close()
        return True
    return False


@contextmanager
def cluster(folder: Path, size: int) -> Iterator[list[Node]]:
    first = next(port for port in range(21000, 22000, 20) if are_free(range(port, port + 20)))
    members = [Node(first + 5 * index) for index in range(size)]
    peers = [f"--peers={','.join(node.address for node in members)}"] * (size > 1)
    with ExitStack() as running:
        for node in members:
            command = [
                f"{HOME}/bin/firth",
                "server",
                f"--data={folder}/{node.port}",
                f"--listen={node.address}",
                *peers,
            ]
            node.process = running.enter_context(subprocess.Popen(command))
            running.callback(node.process.kill)
        wait_until(lambda: all(node.is_healthy() for node in members))
        yield members


@pytest.fixture(scope="session")
def nodes(tmp_path_factory: pytest.TempPathFactory) -> Iterator[list[Node]]:
    with cluster(tmp_path_factory.mktemp("nodes"), 2) as both:
        yield both


@pytest.fixture(scope="session")
def node(nodes: list[Node]) -> Node:
    return nodes[0]


@pytest.fixture(scope="session")
def mongodb(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The URL of a database that a sink can write to."""
    port = next(port for port in range(21999, 21000, -1) if are_free(range(port, port + 1)))
    options = [f"--dbpath={tmp_path_factory.mktemp('mongodb')}", f"--port={port}", "--nounixsocket", "--replSet=one"]
    with subprocess.Popen(
        [HOME / "target/databases/mongodb/bin/mongod", *options], stdout=subprocess.DEVNULL
    ) as server:
        try:
            with pymongo.MongoClient[Any]("127.0.0.1", port, directConnection=True) as client:
                client.admin.command(
                    "replSetInitiate", {"_id": "one", "members": [{"_id": 0, "host": f"127.0.0.1:{port}"}]}
                )
                wait_until(lambda: client.admin.command("hello")["isWritablePrimary"])
            yield f"mongodb://127.0.0.1:{port}/out"
        finally:
            server.kill()


@pytest.fixture(scope="session")
def protos(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Any]:
    """Imports a generated module by its name."""
    source, out = HOME / "storage-engine/core/src/main/proto", tmp_path_factory.mktemp("generated")
    options = [f"-I{source}", f"--python_out={out}", f"--grpc_python_out={out}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options, *source.glob("firth/*.proto")], check=True)
    sys.path.append(str(out))
    return lambda name: importlib.import_module(f"firth.{name}")
