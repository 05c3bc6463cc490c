import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow as pa
import pytest
from servers import HOME, LAUNCHER, Server, free_address

import firth

SPARK = """
import glob, sys
import firth
sys.path += glob.glob(sys.argv[1] + "/target/notebooks/lib/python3.*/site-packages")
from pyspark.sql import SparkSession

builder = SparkSession.builder.config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1")
builder.config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
with firth.connect(sys.argv[2], user="root", password="pä:ss", tls_ca="ca.crt") as connection:
    jar = sys.argv[1] + "/spark-catalog/target/firth-spark-runtime.jar"
    spark = connection.configure_spark(builder, jar=jar).getOrCreate()
assert spark.sql("DESCRIBE HISTORY firth.default.secrets").count() == 2
"""


def test_a_wrong_address_is_named():
    address = free_address()
    with pytest.raises(firth.UnavailableError, match=f"No Firth server answers at {address}"):
        firth.connect(address, retry_timeout=0)
    with pytest.raises(firth.InvalidError, match="HOST:PORT"):
        firth.connect("http://127.0.0.1:9410")


def test_tls_logins_and_a_spark_session_with_them(tmp_path):
    recipe = re.findall(r"```\n(openssl.*?)```", (HOME / "docs/operations/security.md").read_text(), re.DOTALL)
    subprocess.run(["bash", "-ec", "".join(recipe)], cwd=tmp_path, check=True, capture_output=True)
    subprocess.run([LAUNCHER, "password", "root", "--file", tmp_path / "passwords"], input="pä:ss".encode(), check=True)
    (tmp_path / "server.yaml").write_text(
        "tls: {certificate: server.crt, key: server.key, ca: ca.crt}\n"
        "security: {authentication: either, passwords: passwords, admins: root}"
    )
    ca, loader = tmp_path / "ca.crt", {"tls_certificate": tmp_path / "loader.crt", "tls_key": tmp_path / "loader.key"}

    with Server(tmp_path / "data", free_address(), "--config", tmp_path / "server.yaml") as server:
        table = server.connect(user="root", password="pä:ss", tls_ca=ca).create_table("secrets", {"id": "INT"})
        table.write([{"id": 1}])
        assert table.scan().to_arrow().to_pylist() == [{"id": 1}]

        stranger = firth.connect(server.address, tls_ca=ca, **loader)
        for attempt in (stranger.table, lambda name: firth.Table(stranger._cluster, name).schema):
            with pytest.raises(firth.AccessError, match="'loader'"):
                attempt("secrets")
        for given in ({"tls_ca": ca}, {"tls_ca": ca, "user": "root", "password": "x"}, {"tls": True}):
            with pytest.raises(firth.AccessError):
                firth.connect(server.address, **given)
        with pytest.raises(firth.UnavailableError, match="give tls_ca"):
            firth.connect(server.address, retry_timeout=0)
        subprocess.run([sys.executable, "-c", SPARK, HOME, server.address], cwd=tmp_path, check=True)


def test_writes_scans_and_a_follower_go_on_when_their_server_is_killed(tmp_path):
    addresses = [free_address() for _ in range(3)]
    with ExitStack() as running, ThreadPoolExecutor() as threads:
        servers = [
            running.enter_context(Server(tmp_path / str(number), address, "--peers", ",".join(addresses)))
            for number, address in enumerate(addresses)
        ]
        for server in servers:
            server.connect().close()
        connection = firth.connect(addresses, retry_timeout=180)
        large = connection.create_table("large", {"id": "INT", "text": "STRING"}, options={"bucket.num": 1})
        large.write(pa.table({"id": range(1000), "text": ["x" * 100_000] * 1000}))
        small = connection.create_table("small", {"id": "INT"})
        batches, pages = large.scan().to_batches(), small.follow()
        scanned = next(batches)["id"].to_pylist()
        writing = threads.submit(lambda: [small.write([{"id": number}]) for number in range(50)])
        followed = [record.row["id"] for record in next(pages)]

        servers[addresses.index(connection._cluster.preferred().address)].kill()

        assert scanned + [number for batch in batches for number in batch["id"].to_pylist()] == list(range(1000))
        writing.result()
        while len(followed) < 50:
            followed += [record.row["id"] for record in next(pages)]
        assert sorted(followed) == sorted(small.scan().to_arrow()["id"].to_pylist()) == list(range(50))


def test_the_manuals_examples_run(server, connection):
    page = (HOME / "docs/guides/python.md").read_text().split("## Connecting")[0]
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example.replace("127.0.0.1:9410", server.address), names)

    assert names["by_city"] == [("Bergen", 35), ("Oslo", 25)]
