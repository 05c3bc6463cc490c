package io.firth.connect.sink;

import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.ROWS_DELETED;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.client.read.Lease;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.commit.Owners;
import io.firth.connect.job.Assignment;
import io.firth.lake.follow.Following;
import io.firth.lake.follow.SinkPositions;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.read.SplitParts;
import io.firth.proto.ConnectorProgress;
import io.firth.proto.FollowPosition;
import io.firth.proto.LeaseMeta;
import io.firth.row.JavaValues;
import io.firth.spec.Conversion;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Follows one table into a sink. After a restart it repeats the writes since its stored position, in their order. */
final class TableExport {

    /** Only sets how often it is renewed: the connector owns the lease, which ends when that is dropped. */
    private static final Duration LEASE = Duration.ofDays(36_500);

    private static final Duration SAVES = Duration.ofSeconds(1);
    private static final int MAX_WRITE_ROWS = 5000;

    /** A log table's rows have no key, so they get their place: a bucket's id and an offset, or in the first copy a negative part and a count. */
    private static final List<Field> PLACE =
            List.of(Field.required("_firth_part", DataType.BIGINT), Field.required("_firth_row", DataType.BIGINT));

    private final Assignment assignment;
    private final TableSpec table;
    private final Sink sink;
    private final Sink.Shape shape;
    private final int[] columns;
    private volatile long reached;
    private volatile boolean copied;
    private volatile boolean idle;
    private long unreportedRows;
    private long rowsOfPart;

    TableExport(Assignment assignment, TableSpec table, Sink sink) {
        this.assignment = assignment;
        this.table = table;
        this.sink = sink;
        // A view's key is among its hidden columns.
        columns = TableSpec.union(
                IntStream.range(0, table.visibleColumns().size()).toArray(), table.primaryKey());
        List<Field> fields = table.fields(columns);
        shape = table.keyed()
                ? new Sink.Shape(table.toString(), fields, TableSpec.positions(table.primaryKey(), columns))
                : new Sink.Shape(table.toString(), ImmutableList.copyOf(Iterables.concat(fields, PLACE)), new int[] {
                    fields.size(), fields.size() + 1
                });
    }

    private Lease ownedLease() {
        Lease lease = new Lease(
                assignment.cluster(),
                table.id(),
                "connector-" + assignment.meta().getUid() + "-" + table.id(),
                LEASE);
        lease.put(LeaseMeta.newBuilder().setOwner(Owners.connector(assignment.meta())));
        return lease;
    }

    void check() throws SQLException {
        sink.check(shape);
    }

    boolean isCopied() {
        return copied;
    }

    /** The sink has every change before this time. */
    long reached() {
        return reached;
    }

    /** It has just looked for changes, and found none. */
    boolean isCaughtUp() {
        return idle && System.currentTimeMillis() - reached < Assignment.REPORTS.toMillis();
    }

    /** Returns when the table's columns have changed. {@code progress} reports for all of the connector's tables. */
    void run(Supplier<org.apache.hadoop.conf.Configuration> hadoop, Consumer<ConnectorProgress.Builder> progress)
            throws IOException, SQLException {
        sink.takeOver();
        // A process that has lost its claim may have been the one to take over. This ends it before it writes.
        progress.accept(ConnectorProgress.newBuilder());
        Cluster cluster = assignment.cluster();
        Optional<FollowPosition> stored =
                assignment.position(SinkPositions.key(table)).map(SinkPositions::decode);
        if (stored.isPresent() && !table.hasVersion(stored.get().getScan().getSchemaId())) {
            followColumns(stored.get());
        }
        sink.check(shape);
        sink.prepare(shape);
        FollowPosition.Builder from = stored
                .orElseGet(() -> Following.begin(ScanRequest.everything(table).select(columns), ownedLease(), hadoop))
                .toBuilder();
        from.getScanBuilder().setSchemaId(table.schemaId()).clearColumns().addAllColumns(Ints.asList(columns));
        FollowPosition saved = from.build();
        save(saved);
        try (Following following = new Following(
                cluster, saved, part -> new SplitParts(cluster, part, hadoop, 64 << 20, new ReadCounters()))) {
            follow(following, saved, progress);
        } catch (FirthException e) {
            if (e.code() != ErrorCode.COLUMNS_CHANGED) {
                throw e;
            }
        }
    }

    /** Makes the changes since the position in the sink too. That may happen twice, so no name may pass from one column to another. */
    private void followColumns(FollowPosition position) throws SQLException {
        TableSpec before = table.at(position.getScan().getSchemaId());
        Conversion conversion = table.conversionFrom(before.schemaId());
        boolean reusesName = conversion.columns().stream().anyMatch(origin -> {
            int namesake = before.schema().find(origin.target().name());
            return namesake >= 0 && namesake != origin.position();
        });
        if (reusesName || position.getLeft().getPartsCount() > 0) {
            throw INVALID_SCHEMA.error(
                    "The columns of %s changed %s. Empty the sink's table, and make the connector anew.",
                    table, reusesName ? "so that one has another's name" : "during its first copy");
        }
        int[] targets = conversion.targets(before.allColumns());
        for (int column : before.allColumns()) {
            Field old = before.schema().column(column);
            if (targets[column] < 0) {
                sink.drop(old.name());
            } else if (!old.name().equals(table.schema().column(targets[column]).name())
                    || conversion.columns().get(targets[column]).isRetyped()) {
                sink.change(shape, old, Ints.indexOf(columns, targets[column]));
            }
        }
    }

    private boolean hasOtherColumns() {
        TableSpec now = assignment.cluster().latestKnown(table.id());
        return !now.hasVersion(table.schemaId())
                || now.schema().size() > table.schema().size();
    }

    private void follow(Following following, FollowPosition start, Consumer<ConnectorProgress.Builder> progress)
            throws IOException, SQLException {
        FollowPosition saved = start;
        long savedAt = System.nanoTime();
        long cutAt = 0;
        while (true) {
            FollowPosition before = following.position();
            boolean wasAtCut = following.isAtCut();
            RowBatch batch = following.next(SAVES);
            idle = batch == null && following.isAtCut();
            cutAt = wasAtCut ? System.currentTimeMillis() : cutAt;
            if (hasOtherColumns()) {
                return;
            }
            FollowPosition after = following.position();
            boolean moved = following.isResumable() && !after.equals(saved);
            if (System.nanoTime() - savedAt > Assignment.REPORTS.multipliedBy(2).toNanos()) {
                // After a stall, another server may have the connector.
                progress.accept(ConnectorProgress.newBuilder());
            }
            if (batch != null) {
                assignment.checkStillAllowed();
                write(batch, before, after);
            }
            rowsOfPart = following.isResumable() ? 0 : rowsOfPart;
            boolean justCopied = !copied && after.getLeft().getPartsCount() == 0;
            copied |= justCopied;
            reached = following.isAtCut() ? cutAt : reached;
            if (justCopied || System.nanoTime() - savedAt > (moved ? SAVES : Assignment.REPORTS).toNanos()) {
                if (moved) {
                    save(after);
                    following.keepFrom(after);
                    saved = after;
                }
                progress.accept(ConnectorProgress.newBuilder().setRows(unreportedRows));
                unreportedRows = 0;
                savedAt = System.nanoTime();
            }
        }
    }

    private void save(FollowPosition position) {
        assignment.save(Map.of(SinkPositions.key(table), SinkPositions.encode(position)));
    }

    private void write(RowBatch batch, FollowPosition before, FollowPosition after) throws SQLException {
        long part = -before.getLeft().getPartsCount();
        long first = rowsOfPart;
        for (Map.Entry<Long, Long> end : after.getLeft().getOffsetsMap().entrySet()) {
            if (part == 0 && end.getValue() > before.getLeft().getOffsetsOrDefault(end.getKey(), 0)) {
                part = after.getLeft().getFormerBucketsOrDefault(end.getKey(), end.getKey());
                first = end.getValue() - batch.rows();
            }
        }
        // The rows of a plan lack the columns that were added after it.
        List<Field> present = shape.columns().subList(0, batch.columns().size());
        Map<Row, Map.Entry<Row, ChangeType>> latest = new LinkedHashMap<>();
        ColumnCursor cursor = batch.cursor();
        for (int i = 0; i < batch.rows(); i++) {
            @Nullable Object[] values = new Object[shape.columns().size()];
            for (int column = 0; column < present.size(); column++) {
                values[column] = JavaValues.get(present.get(column).type(), cursor.at(i), column);
            }
            if (!table.keyed() && batch.change(i) != ChangeType.INSERT) {
                throw ROWS_DELETED.error(
                        "Rows of %s were deleted or updated, and it has no primary.key to find them by in the sink. Empty the sink's table, and make the connector anew.",
                        table);
            }
            if (!table.keyed()) {
                values[columns.length] = part;
                values[columns.length + 1] = first + i;
            }
            if (batch.change(i) != ChangeType.UPDATE_BEFORE) {
                latest.put(shape.keyOf(Row.of(values)), Map.entry(Row.of(values), batch.change(i)));
            }
        }
        for (List<Map.Entry<Row, ChangeType>> some : Iterables.partition(latest.values(), MAX_WRITE_ROWS)) {
            sink.write(shape, rows(some, false), rows(some, true));
        }
        unreportedRows += latest.size();
        rowsOfPart += batch.rows();
    }

    private static List<Row> rows(List<Map.Entry<Row, ChangeType>> changes, boolean deleted) {
        return changes.stream()
                .filter(change -> (change.getValue() == ChangeType.DELETE) == deleted)
                .map(Map.Entry::getKey)
                .toList();
    }
}
