import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from firth._errors import invalid

Builder = TypeVar("Builder")
_EXTENSIONS = "io.firth.spark.FirthExtensions"


def configure_spark(
    builder: Builder,
    servers: str | None = None,
    *,
    path: str | os.PathLike[str] | None = None,
    jar: str | os.PathLike[str] | None = None,
    catalog: str = "firth",
    options: Mapping[str, str] | None = None,
) -> Builder:
    """Adds Firth to a `SparkSession.builder`, beside the jars and extensions that it has.

    Give the `servers` of a cluster, or the `path` of a folder for a node inside the driver. `jar` is
    firth-spark-runtime.jar, unless Spark has that already. `options` are those of the catalog.
    """
    if (servers is None) == (path is None):
        raise invalid("Give either servers or a path.")
    if not re.fullmatch(r"\w+", catalog):
        raise invalid(f"'{catalog}' cannot be a catalog's name. Use letters, digits and underscores.")
    if jar is not None and "://" not in str(jar) and not Path(jar).is_file():
        raise invalid(f"There is no jar at {jar}. The build leaves it at spark-catalog/target/firth-spark-runtime.jar.")
    spark: Any = builder
    prefix = f"spark.sql.catalog.{catalog}"
    place = {"bootstrap.servers": servers} if path is None else {"path": os.fspath(path)}
    settings = {prefix: "io.firth.spark.FirthCatalog"}
    settings |= {f"{prefix}.{name}": str(value) for name, value in (place | dict(options or {})).items()}
    lists = {"spark.sql.extensions": _EXTENSIONS} | ({} if jar is None else {"spark.jars": _uri(jar)})
    for name, item in lists.items():
        # A builder has no other way to show what it was given.
        present = [part.strip() for part in spark._options.get(name, "").split(",") if part.strip()]
        settings[name] = ",".join(dict.fromkeys([*present, item]))
    spark.config(map=settings)
    return builder


def _uri(jar: str | os.PathLike[str]) -> str:
    return str(jar) if "://" in str(jar) else Path(jar).resolve().as_uri()
