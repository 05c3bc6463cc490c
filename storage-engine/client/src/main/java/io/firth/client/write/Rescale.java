package io.firth.client.write;

import static io.firth.ErrorCode.WRITE_CONFLICT;

import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.LayoutChange;
import io.firth.proto.PartitionMeta;
import io.firth.proto.PrepareLayout;
import io.firth.proto.Succession;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.ToLongFunction;

/**
 * Gives a table's listed partitions another number of buckets, in one commit. A keyed table's rows are copied while it
 * is written, and its last changes while a turn holds it. The new buckets go if the commit is aborted, so a crash rolls
 * it back. Not thread-safe.
 */
public final class Rescale {
    private static final int MAX_ATTEMPTS = 3;
    private static final int MAX_PASSES = 8;

    /** A pass that copies fewer records leaves little for the writers to wait for. */
    private static final long SHORT_PASS_RECORDS = 20_000;

    private static final Duration LEASE_DURATION = Duration.ofMinutes(2);

    /** A partition, and the generation that is to succeed it. */
    private record Pair(PartitionMeta present, PartitionMeta next) {}

    private final Cluster cluster;
    private final TableSpec table;
    private final int buckets;
    private final StagedCommit commit;
    private final long commitId;
    private final Sender sender;

    /** By the id of the next generation. */
    private final Map<Long, GenerationCopy> copies = new HashMap<>();

    private List<Pair> pairs = List.of();

    private Rescale(Cluster cluster, TableSpec table, int buckets, StagedCommit commit) {
        this.cluster = cluster;
        this.table = table;
        this.buckets = buckets;
        this.commit = commit;
        commitId = commit.begin(table);
        sender = new Sender(cluster, table, commitId, 1);
    }

    /** It does nothing to a table that has so many buckets everywhere. It needs the rights of a server. */
    public static void run(Cluster cluster, long tableId, int buckets) {
        long unused = TableOptions.BUCKET_NUM.parse(Integer.toString(buckets));
        for (int attempt = 1; ; attempt++) {
            TableView view = cluster.describe(tableId);
            TableSpec table = cluster.spec(view.getTable());
            if (table.bucketCount() == buckets
                    && view.getPartitionsList().stream()
                            .allMatch(partition -> partition.getState() != PartitionMeta.State.LIVE
                                    || partition.getBucketPlacementsCount() == buckets)
                    && view.getPartitionsList().stream()
                            .allMatch(partition -> partition.getOpenedBy() <= view.getCommit())) {
                return;
            }
            try (Renewals.Hold following = Lease.named(cluster, tableId, "rescale", LEASE_DURATION)
                            .holdAllForNow();
                    StagedCommit commit = new StagedCommit(cluster)) {
                new Rescale(cluster, table, buckets, commit).run();
                return;
            } catch (FirthException e) {
                if ((e.code() != ErrorCode.WRITE_CONFLICT && e.code() != ErrorCode.COLUMNS_CHANGED)
                        || attempt == MAX_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    private void run() {
        long copied = Long.MAX_VALUE;
        for (int pass = 0; pass < MAX_PASSES && copied > SHORT_PASS_RECORDS; pass++) {
            copied = copyTo(prepare());
        }
        try (StatementTurn turn = new StatementTurn(cluster, table.id(), List.of())) {
            LayoutChange.Builder layout = LayoutChange.newBuilder()
                    .setTurn(turn.hold())
                    .setSchemaId(table.meta().getSchemaId())
                    .setBuckets(buckets);
            Cut last = prepare();
            long unused = copyTo(last);
            Cut filled =
                    Cut.take(cluster, last.view(), Bucket.of(Lists.transform(pairs, Pair::next)), OptionalLong.empty());
            ListMultimap<Long, Cut.Entry> entries = byPartition(Iterables.concat(last.buckets(), filled.buckets()));
            pairs.forEach(pair -> layout.addSuccessions(succession(
                    pair.next(),
                    entries.get(pair.present().getId()),
                    entries.get(pair.next().getId()))));
            commit.commit(CommitRequest.newBuilder()
                    .setOperation("RESCALE")
                    .setTurn(turn.id())
                    .setLayout(layout));
        }
    }

    /** Takes in the partitions that were made meanwhile, and cuts those that are to be closed. */
    private Cut prepare() {
        List<PartitionMeta> prepared = cluster.change(Change.newBuilder()
                        .setPrepareLayout(
                                PrepareLayout.newBuilder().setCommitId(commitId).setBuckets(buckets)))
                .getPartitionsList();
        pairs = Lists.partition(prepared, 2).stream()
                .map(pair -> new Pair(pair.get(0), pair.get(1)))
                .toList();
        return Cut.take(
                cluster,
                cluster.describe(table.id()),
                Bucket.of(Lists.transform(pairs, Pair::present)),
                OptionalLong.empty());
    }

    private static ListMultimap<Long, Cut.Entry> byPartition(Iterable<Cut.Entry> entries) {
        return Multimaps.index(entries, entry -> entry.bucket().partition().getId());
    }

    /** A log table's rows stay where they are. */
    private long copyTo(Cut cut) {
        ListMultimap<Long, Cut.Entry> entries = byPartition(cut.buckets());
        long copied = 0;
        for (Pair pair : table.keyed() ? pairs : List.<Pair>of()) {
            copied += copies.computeIfAbsent(
                            pair.next().getId(), first -> new GenerationCopy(cluster, table, sender, pair.next()))
                    .advanceTo(entries.get(pair.present().getId()));
        }
        sender.awaitAtMost(0);
        return copied;
    }

    private Succession succession(PartitionMeta next, List<Cut.Entry> closing, List<Cut.Entry> opening) {
        ToLongFunction<Cut.Entry> keys = entry -> entry.offsets().getLiveKeys();
        if (closing.stream().mapToLong(keys).sum()
                != opening.stream().mapToLong(keys).sum()) {
            throw WRITE_CONFLICT.error(
                    "WRITE_CONFLICT: %s keeps the buckets that it had, because it was written while the last of its rows were copied.",
                    table);
        }
        return Succession.newBuilder()
                .setPartition(next.getId())
                .addAllEnds(Lists.transform(closing, Cut.Entry::end))
                .addAllKeys(Lists.transform(opening, keys::applyAsLong))
                .build();
    }
}
