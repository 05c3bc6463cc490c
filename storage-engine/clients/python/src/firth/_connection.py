import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from firth._cluster import Cluster
from firth._errors import ExistsError, FirthError, invalid
from firth._nodes import Credentials
from firth._records import Consumer
from firth._spark import Builder, configure_spark
from firth._table import Table, split_name
from firth._types import type_name

File = str | os.PathLike[str] | None
Options = Mapping[str, str | int | bool] | None
_CONNECT_SECONDS = 5


def connect(
    servers: str | Sequence[str] = "127.0.0.1:9410",
    *,
    user: str | None = None,
    password: str | None = None,
    tls: bool = False,
    tls_ca: File = None,
    tls_certificate: File = None,
    tls_key: File = None,
    retry_timeout: float = 60,
) -> "Connection":
    """Connects to a cluster through any of these servers, which are given with the ports of their `--listen`.

    A password or any `tls_` file turns TLS on. A call that fails for a passing reason is made again, at each server
    in turn, for up to `retry_timeout` seconds.
    """
    ca, certificate, key = (None if file is None else Path(file) for file in (tls_ca, tls_certificate, tls_key))
    credentials = Credentials(
        bool(tls or ca or certificate or password is not None), ca, certificate, key, user, password
    )
    cluster = Cluster(servers.split(",") if isinstance(servers, str) else servers, credentials, retry_timeout)
    try:
        cluster.retrying(
            lambda node: node.request("GET", "/v1/databases", None, {}, 2 * _CONNECT_SECONDS),
            min(retry_timeout, _CONNECT_SECONDS),
        )
    except FirthError:
        cluster.close()
        raise
    return Connection(cluster)


def _texts(options: Options) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in (options or {}).items()
    }


def _column(name: str, kind: pa.DataType | str, nullable: bool = True) -> dict[str, object]:
    return {"name": name, "type": kind if isinstance(kind, str) else type_name(name, kind), "nullable": nullable}


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class Connection:
    """Made by `connect`. Threads may share it. A process that is forked needs its own."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def databases(self) -> list[str]:
        return list(self._cluster.ask("GET", ["databases"])["databases"])

    def create_database(self, name: str) -> None:
        self._cluster.change("POST", ["databases"], {"name": name})

    def tables(self, database: str | None = None) -> list[str]:
        """The names of those that the user may read, as database.table."""
        listed = self._cluster.ask("GET", ["tables"], database=database)["tables"]
        return [f"{table['database']}.{table['name']}" for table in listed]

    def table(self, name: str) -> Table:
        table = Table(self._cluster, name)
        table.describe()
        return table

    def create_table(
        self,
        name: str,
        schema: pa.Schema | Mapping[str, pa.DataType | str],
        *,
        primary_key: str | Sequence[str] = (),
        partitioned_by: str | Sequence[str] = (),
        options: Options = None,
        comment: str = "",
        exist_ok: bool = False,
    ) -> Table:
        """The schema may also be a dict of names and types, which can be spelled as in Spark SQL."""
        if isinstance(schema, Mapping):
            columns = [_column(column, kind) for column, kind in schema.items()]
        elif isinstance(schema, pa.Schema):
            columns = [_column(column.name, column.type, column.nullable) for column in schema]
        else:
            raise invalid(f"A schema is pyarrow's or a dict, and not a {type(schema).__name__}.")
        key = {"primary.key": ",".join(_names(primary_key))} if primary_key else {}
        if key and _texts(options).get("primary.key", key["primary.key"]) != key["primary.key"]:
            raise invalid("primary_key and the option primary.key differ.")
        database, table = split_name(name)
        definition = {"columns": columns, "partitioned_by": _names(partitioned_by), "options": _texts(options) | key}
        try:
            self._cluster.change(
                "POST", ["tables"], {"database": database, "name": table, "comment": comment} | definition
            )
        except ExistsError:
            if not exist_ok:
                raise
        return Table(self._cluster, name)

    def drop_table(self, name: str, *, force: bool = False) -> None:
        """With `force`, its subscriptions go too."""
        self._cluster.change("DELETE", ["tables", *split_name(name)], force=str(force).lower())

    def create_subscription(self, name: str, source: str, *, options: Options = None) -> None:
        """The source is a table, or its `$changelog` or `$binlog`."""
        self._cluster.change("POST", ["subscriptions"], {"name": name, "source": source, "options": _texts(options)})

    def drop_subscription(self, name: str, *, force: bool = False) -> None:
        self._cluster.change("DELETE", ["subscriptions", name], force=str(force).lower())

    def consumer(self, subscription: str, name: str | None = None) -> Consumer:
        """It joins the subscription when it first receives."""
        self._cluster.ask("GET", ["subscriptions", subscription])
        return Consumer(self._cluster, subscription, name or f"python-{uuid.uuid4().hex[:12]}")

    def configure_spark(self, builder: Builder, *, jar: File = None, catalog: str = "firth") -> Builder:
        """Adds this cluster to a `SparkSession.builder`, with this connection's TLS and login."""
        given = self._cluster.credentials
        files = {"client.tls.ca": given.ca, "client.tls.certificate": given.certificate, "client.tls.key": given.key}
        options = {name: str(path.resolve()) for name, path in files.items() if path}
        options |= {"client.tls.enabled": "true"} if given.tls else {}
        options |= {"client.user": given.user, "client.password": given.password or ""} if given.user else {}
        servers = ",".join(node.address for node in self._cluster.nodes)
        return configure_spark(builder, servers, jar=jar, catalog=catalog, options=options)

    def close(self) -> None:
        self._cluster.close()

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
