"""Sends rows as one commit."""

import json
from collections.abc import Iterator, Mapping

import pyarrow as pa

from firth._cluster import PASSING, Cluster
from firth._errors import FirthError, UnavailableError, error
from firth._plan import descriptor
from firth._rows import sendable_batches, sendable_schema


def put(cluster: Cluster, command: Mapping[str, object], rows: pa.Table | pa.RecordBatchReader) -> int:
    """The command's idempotency key makes a repeat harmless. A reader cannot be sent again once it has been begun."""
    attempts, begun, in_doubt = cluster.attempts(), False, False
    source_failures: list[BaseException] = []
    nodes = iter(attempts)
    while True:
        node = next(nodes)
        try:
            with node.flight() as client:
                writer, results = client.do_put(descriptor(command), sendable_schema(rows.schema), node.options)
                with writer:
                    begun = True
                    for batch in _until_failure(sendable_batches(rows), source_failures):
                        writer.write_batch(batch)
                    if not source_failures:
                        in_doubt = True
                        writer.write_metadata(b"commit")
                    writer.done_writing()
                    answer = results.read()
            return int(json.loads(answer.to_pybytes())["rows"])
        except FirthError as failure:
            if source_failures:
                raise source_failures[0] from None
            try:
                if begun and not isinstance(rows, pa.Table):
                    raise
                attempts.failed(failure)
            except PASSING as last:
                if not in_doubt:
                    raise UnavailableError("UNAVAILABLE", f"{last} Nothing was written.") from last
                advice = f"To be sure, send the same rows with idempotency_key='{command['idempotency_key']}'."
                raise error("OUTCOME_UNKNOWN", f"{last} The rows may have been written. {advice}") from last


def _until_failure(batches: Iterator[pa.RecordBatch], failures: list[BaseException]) -> Iterator[pa.RecordBatch]:
    """The server's refusal of the unfinished write would otherwise hide the reason for it."""
    try:
        yield from batches
    except (Exception, KeyboardInterrupt) as failure:
        failures.append(failure)
