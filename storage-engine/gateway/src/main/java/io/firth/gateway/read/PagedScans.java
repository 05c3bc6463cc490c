package io.firth.gateway.read;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.OFFSET_EXPIRED;

import com.google.common.io.BaseEncoding;
import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.gateway.backend.Signatures;
import io.firth.lake.plan.NamedLeases;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.ScanCursor;
import io.firth.spec.TableSpec;
import io.firth.wire.Framing;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/**
 * Reads one version of a table in pages. A lease holds the version, and the cursor says all else, so any node can give
 * the next page. Thread-safe.
 */
public final class PagedScans {
    private static final Framing CURSOR = new Framing("FSCN", 1);
    private static final Duration LEASE_DURATION = ScanRequest.LEASE_DURATION.get(Map.of());
    private static final int KEPT_SCANS = 4;
    private static final int KEPT_SECONDS = 30;
    /** Each row is an object in JSON. The last page has no cursor. */
    public record Rows(List<String> rows, Optional<String> cursor) {}

    private final Supplier<Configuration> hadoop;
    /** By the cursor of their next page. One that is not here is planned again, and skips to its place. */
    private final Map<String, OpenScan> kept = new HashMap<>();

    public PagedScans(Supplier<Configuration> hadoop) {
        this.hadoop = hadoop;
    }

    public Rows first(Cluster cluster, Signatures signatures, ScanRequest scan, int limit) {
        Lease lease = Lease.named(cluster, scan.table().id(), "rest", LEASE_DURATION);
        NamedLeases.acquire(cluster, scan.table(), lease.name(), LEASE_DURATION, hadoop);
        boolean goesOn = false;
        try {
            Rows page = read(
                    new OpenScan(
                            lease,
                            scan.table(),
                            ScanCursor.newBuilder()
                                    .setTableId(scan.table().id())
                                    .setLease(lease.name())
                                    .setSchemaId(scan.table().schemaId())
                                    .addAllColumns(Ints.asList(scan.columns()))
                                    .setFilter(scan.filter())
                                    .build(),
                            hadoop),
                    signatures,
                    limit);
            goesOn = page.cursor().isPresent();
            return page;
        } finally {
            if (!goesOn) {
                lease.release();
            }
        }
    }
    /** The last page leaves the lease to lapse, since its answer may be lost. */
    public Rows next(Cluster cluster, Signatures signatures, TableSpec table, String cursor, int limit) {
        ScanCursor place = decode(signatures, cursor);
        if (place.getTableId() != table.id()) {
            throw INVALID_ARGUMENT.error("The cursor is not of %s, which may have been replaced. Start anew.", table);
        }
        try {
            return read(
                    take(cursor)
                            .orElseGet(() -> new OpenScan(
                                    new Lease(cluster, table.id(), place.getLease(), LEASE_DURATION),
                                    table.at(place.getSchemaId()),
                                    place,
                                    hadoop)),
                    signatures,
                    limit);
        } catch (FirthException e) {
            throw e.code() == ErrorCode.LEASE_NOT_FOUND
                    ? OFFSET_EXPIRED.causedBy(
                            e,
                            "The scan has ended, since no page of it was read for ten minutes, or the table was purged. Start anew.")
                    : e;
        }
    }

    private static ScanCursor decode(Signatures signatures, String cursor) {
        return Optional.of(cursor)
                .filter(BaseEncoding.base64Url()::canDecode)
                .flatMap(text -> signatures.open(BaseEncoding.base64Url().decode(text)))
                .map(bytes -> CURSOR.unwrap(bytes, ScanCursor.parser(), "The cursor"))
                .orElseThrow(
                        () -> INVALID_ARGUMENT.error("The cursor is damaged, or is not from a scan of this cluster."));
    }

    private Rows read(OpenScan scan, Signatures signatures, int limit) {
        boolean isKept = false;
        try {
            List<String> rows = scan.nextPage(limit);
            Optional<String> cursor = scan.place()
                    .map(place -> BaseEncoding.base64Url().omitPadding().encode(signatures.sign(CURSOR.wrap(place))));
            isKept = cursor.isPresent() && keep(cursor.get(), scan);
            return new Rows(rows, cursor);
        } catch (IOException e) {
            throw FirthException.of(e);
        } finally {
            if (!isKept) {
                scan.close();
            }
        }
    }

    private synchronized boolean keep(String cursor, OpenScan scan) {
        if (kept.size() == KEPT_SCANS || kept.putIfAbsent(cursor, scan) != null) {
            return false;
        }
        CompletableFuture.delayedExecutor(KEPT_SECONDS, TimeUnit.SECONDS)
                .execute(() -> take(cursor).ifPresent(OpenScan::close));
        return true;
    }

    private synchronized Optional<OpenScan> take(String cursor) {
        return Optional.ofNullable(kept.remove(cursor));
    }
}
