"""Server processes on loopback."""

import itertools
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import firth

HOME = Path(__file__).parents[4]
LAUNCHER = HOME / "bin/firth"
LAKE = {"table.datalake.enabled": True, "table.datalake.freshness": "1d"}
_PORTS = itertools.count(20000, 10)


def _are_free(first):
    with suppress(OSError):
        for port in range(first, first + 5):
            socket.create_server(("127.0.0.1", port)).close()
        return True
    return False


def free_address():
    return f"127.0.0.1:{next(filter(_are_free, _PORTS))}"


class Server:
    def __init__(self, folder, address, *arguments):
        self.address = address
        self.process = subprocess.Popen([LAUNCHER, "server", "--data", folder, "--listen", address, *arguments])

    def connect(self, **given):
        deadline = time.monotonic() + 180
        while True:
            try:
                return firth.connect(self.address, **given)
            except firth.UnavailableError:
                assert self.process.poll() is None and time.monotonic() < deadline

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.kill()


def by_id(rows):
    return sorted(rows if isinstance(rows, list) else rows.to_pylist(), key=lambda row: row["id"])
