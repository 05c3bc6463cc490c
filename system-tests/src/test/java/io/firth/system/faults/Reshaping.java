package io.firth.system.faults;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.Connection;
import io.firth.client.rpc.Operations;
import io.firth.spec.Bucket;
import io.firth.system.rig.Child;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Rescales a table that is in use, or moves its buckets, so that the next fault meets it. The clients' checks show what
 * it did.
 */
final class Reshaping {
    /** It may be rolled back by a fault, or its caller may lose the answer. */
    private static final Set<ErrorCode> MET_A_FAULT = EnumSet.of(
            ErrorCode.UNAVAILABLE,
            ErrorCode.INTERRUPTED,
            ErrorCode.COMMIT_ABORTED,
            ErrorCode.WRITE_CONFLICT,
            ErrorCode.TABLE_BUSY,
            ErrorCode.DISK_FULL,
            ErrorCode.IO_ERROR,
            ErrorCode.LEASE_NOT_FOUND);

    private static final int MOST_BUCKETS = 6;

    private final Connection connection;
    private final ExecutorService threads;
    private final Multiset<String> outcomes = ConcurrentHashMultiset.create();
    private Future<?> latest = CompletableFuture.completedFuture(true);

    Reshaping(Connection connection, ExecutorService threads) {
        this.connection = connection;
        this.threads = threads;
    }

    /** Returns at once. Does nothing while the last is under way. */
    void begin(int groups, Random random) {
        if (!latest.isDone()) {
            return;
        }
        Threads.join(latest);
        List<TablePath> tables = connection.admin().listTables("default");
        TablePath table = tables.get(random.nextInt(tables.size()));
        if (random.nextBoolean()) {
            int buckets = 1 + random.nextInt(MOST_BUCKETS);
            begin("rescales", table, () -> connection.admin().rescale(table, buckets));
        } else {
            List<Bucket> buckets = Bucket.of(connection
                    .cluster()
                    .describe(connection.cluster().table(table).id())
                    .getPartitionsList());
            int from = buckets.isEmpty()
                    ? 1
                    : buckets.get(random.nextInt(buckets.size())).group();
            int to = 1 + (from + random.nextInt(groups - 1)) % groups;
            begin("moves of buckets", table, () -> new Operations(connection.cluster()).moveBuckets(table, from, to));
        }
    }

    private void begin(String kind, TablePath table, Runnable change) {
        latest = threads.submit(() -> {
            try {
                change.run();
                System.out.printf("  %s: one of %s is done%n", kind, table);
                return outcomes.add(kind + " that completed");
            } catch (FirthException e) {
                if (!MET_A_FAULT.contains(e.code())) {
                    throw e;
                }
                System.out.printf("  %s: one of %s has failed: %s%n", kind, table, e.getMessage());
                return outcomes.add(kind + " that a fault cut short");
            }
        });
    }

    void finish(FaultReport report) throws Exception {
        latest.get(Child.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        outcomes.forEachEntry(report::count);
    }
}
