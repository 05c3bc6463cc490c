package io.firth.client;

import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Comparator.comparing;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.key.BucketHasher;
import io.firth.spec.Bucket;
import io.firth.spec.Schemaless;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Manages streams. A stream is any log table and a shard is a bucket, so all that works on those works on these.
 * Thread-safe.
 */
public final class Streams {
    /** A schemaless stream: a {@code key} that chooses the shard and may be null, and a {@code value} of bytes. */
    public static final TableDefinition RAW = Schemaless.definition(TableOptions.ValueFormat.RAW);

    /** Like {@link #RAW}, but the value is a string that must be JSON. */
    public static final TableDefinition JSON = Schemaless.definition(TableOptions.ValueFormat.JSON);

    private final Cluster cluster;

    Streams(Cluster cluster) {
        this.cluster = cluster;
    }

    /** The definition is {@link #RAW}, {@link #JSON} or that of any log table, with any options. */
    @CanIgnoreReturnValue
    public Table create(TablePath path, TableDefinition definition) {
        checkIsStream(new TableSpec(TableRules.check(TableRules.toMeta(path, definition))));
        return new Admin(cluster).createTable(path, definition);
    }

    /** Those of every database that the caller may read, by name. */
    public List<StreamInfo> list() {
        return cluster.tables("").getTablesList().stream()
                .map(TableSpec::new)
                .filter(table -> !table.keyed())
                .map(table -> new StreamInfo(
                        table.path(), Instant.ofEpochMilli(table.meta().getCreatedAt()), table.definition()))
                .sorted(comparing(stream -> stream.path().toString()))
                .toList();
    }

    /** Of every partition, with those that a rescale has closed. */
    public List<ShardInfo> shards(TablePath path) {
        checkIsStream(cluster.table(path));
        Cut all = Cut.take(cluster, cluster.table(path).id());
        List<BucketInfo> buckets = Admin.buckets(all);
        return IntStream.range(0, buckets.size())
                .mapToObj(i -> {
                    Bucket bucket = all.buckets().get(i).bucket();
                    int count = bucket.partition().getBucketPlacementsCount();
                    return new ShardInfo(
                            buckets.get(i),
                            BucketHasher.rangeStart(bucket.index(), count),
                            BucketHasher.rangeStart(bucket.index() + 1L, count),
                            bucket.isClosed());
                })
                .toList();
    }

    /** With {@code force}, its subscriptions go too; without, it fails with {@code IN_USE} if there are any. */
    public void delete(TablePath path, boolean force) {
        checkIsStream(cluster.table(path));
        new Admin(cluster).dropTable(path, force);
    }

    @CanIgnoreReturnValue
    private static TableSpec checkIsStream(TableSpec table) {
        if (table.keyed()) {
            throw UNSUPPORTED.error("%s has a primary.key, so it is a keyed table and not a stream.", table);
        }
        return table;
    }
}
