package io.firth.lake.plan;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LEASE_NOT_FOUND;
import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.proto.CommitRecord;
import io.firth.proto.LeaseMeta;
import io.firth.proto.TableMeta;
import io.firth.spec.ColumnVersions;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the version of a table that a user names, with the columns that it had. */
public final class Versions {
    private Versions() {}

    /** By a lease's name, or else by a commit's number. */
    public static ScanRequest named(Cluster cluster, TableSpec table, String name) {
        Long number = Longs.tryParse(name.strip());
        try {
            LeaseMeta lease = cluster.lease(name);
            if (number == null || (lease.getTableId() == table.id() && lease.hasFrozen())) {
                return ScanRequest.everything(
                                lease.getTableId() == table.id()
                                        ? table.at(lease.getFrozen().getSchemaId())
                                        : table)
                        .at(new Version.AtLease(name));
            }
        } catch (FirthException e) {
            if (e.code() != LEASE_NOT_FOUND || number == null) {
                throw e;
            }
        }
        CommitRecord commit = commit(cluster, table, requireNonNull(number));
        return ScanRequest.everything(table.at(commit.getSchemaId()))
                .at(new Version.AtCommit(commit.getNumber(), commit.getDecidedAt()));
    }

    public static ScanRequest atTime(TableSpec table, long millis) {
        return ScanRequest.everything(ColumnVersions.atTime(table, millis)).at(new Version.AtTime(millis));
    }

    /** Those that are remembered, the newest first. Version 0 is the table's creation. */
    public static List<CommitRecord> history(Cluster cluster, long tableId) {
        TableMeta table = cluster.describe(tableId).getTable();
        return Lists.reverse(
                Stream.concat(creation(table).stream(), cluster.commits(tableId, 1, Long.MAX_VALUE).stream())
                        .toList());
    }

    private static Optional<CommitRecord> creation(TableMeta table) {
        return Optional.of(CommitRecord.newBuilder()
                        .setOperation("CREATE TABLE")
                        .setDecidedAt(table.getCreatedAt())
                        .build())
                .filter(any -> table.getPurgedAt() == 0);
    }

    private static CommitRecord commit(Cluster cluster, TableSpec table, long number) {
        Optional<CommitRecord> found = number == 0
                ? creation(table.meta())
                : cluster.commits(table.id(), number, number).stream().findFirst();
        return found.orElseThrow(() -> {
            long last = cluster.describe(table.id()).getCommit();
            return number < 0 || number > last
                    ? unknown(table, number, last)
                    : OFFSET_EXPIRED.error(
                            "Version %d of %s is no longer remembered. DESCRIBE HISTORY lists those that are.",
                            number, table);
        });
    }

    /** By bucket id: where a version begins in the log of some buckets. It may be the one that comes next. */
    public static Map<Long, Long> offsetsBefore(Cluster cluster, Cut buckets, long number) {
        long last = buckets.view().getCommit();
        if (number > last + 1) {
            throw unknown(buckets.table(), number, last);
        }
        return offsetsAfter(cluster, buckets, number - 1);
    }

    private static FirthException unknown(TableSpec table, long number, long last) {
        return INVALID_ARGUMENT.error("%s has no version %d. Its latest is %d.", table, number, last);
    }

    /** By bucket id: where the log of some buckets ended right after a version, or before any for -1. */
    public static Map<Long, Long> offsetsAfter(Cluster cluster, Cut buckets, long number) {
        CommitRecord commit = commit(cluster, buckets.table(), Math.max(0, number));
        if (commit.getDecidedAt() <= buckets.view().getForgotten().getWrittenAt()) {
            throw OFFSET_EXPIRED.error(
                    "The log of %s after version %d has expired with a partition that was dropped or retired.",
                    buckets.table(), number);
        }
        Map<Long, Long> ends = number < 0
                ? Map.of()
                : Cut.asOf(
                                cluster,
                                buckets.view().toBuilder().setCommit(number).build(),
                                Lists.transform(buckets.buckets(), Cut.Entry::bucket),
                                commit.getDecidedAt())
                        .offsets(Cut.Entry::end);
        if (buckets.buckets().stream().anyMatch(entry -> ends.getOrDefault(entry.id(), 0L) < entry.start())) {
            throw OFFSET_EXPIRED.error(
                    "The log of %s after version %d has expired. Choose a later version.", buckets.table(), number);
        }
        return ends;
    }
}
