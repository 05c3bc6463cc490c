package io.firth.server.group;

import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.commit.KeyHasher;
import io.firth.filter.Filters;
import io.firth.filter.RowFilter;
import io.firth.proto.FindChange;
import io.firth.proto.FoundChange;
import io.firth.proto.GroupAnswer;
import io.firth.proto.LogRange;
import io.firth.proto.Selection;
import io.firth.row.RowView;
import io.firth.server.log.BucketLog;
import io.firth.server.log.Envelope;
import io.firth.server.log.LogCursor;
import io.firth.server.log.SegmentReader;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One bounded step of looking through a group's logs for a change to what a statement has read. Not thread-safe. */
final class ChangeSearch {
    private static final long MAX_BYTES = 32 << 20;
    private static final int MAX_BATCHES = 16_384;

    private final GroupStore store;
    private final FindChange order;
    private final TableSpec table;
    private final int[] columns;
    private final BatchReader batches;
    private final List<Selected> selections;
    private long bytesLeft = MAX_BYTES;
    private int batchesLeft = MAX_BATCHES;

    private final class Selected {
        final RowFilter filter;
        final @Nullable KeyHasher hasher;
        final Set<Long> hashes;

        Selected(Selection selection) {
            filter = new RowFilter(selection.getFilter(), table.schema(), columns);
            hasher = selection.getKeyColumnsCount() == 0
                    ? null
                    : new KeyHasher(table, Ints.toArray(selection.getKeyColumnsList()), columns);
            hashes = new HashSet<>(selection.getKeyHashesList());
        }

        boolean has(RowView row) {
            return filter.matches(row) && (hasher == null || hashes.contains(hasher.hash(row)));
        }
    }

    ChangeSearch(GroupStore store, FindChange order) {
        this.store = store;
        this.order = order;
        table = store.newest(new TableSpec(order.getTable())).at(order.getSchemaId());
        columns = order.getSelectionsList().stream()
                .map(selection -> TableSpec.union(
                        Filters.columns(selection.getFilter()), Ints.toArray(selection.getKeyColumnsList())))
                .reduce(new int[0], TableSpec::union);
        batches = new BatchReader(table, columns, false);
        selections = order.getSelectionsList().stream().map(Selected::new).toList();
    }

    GroupAnswer run() throws IOException {
        GroupAnswer.Builder answer = GroupAnswer.newBuilder();
        for (LogRange range : order.getRangesList()) {
            long overwritten =
                    bucket(range).hiding(Long.MAX_VALUE, Long.MAX_VALUE).getCommit();
            if (overwritten > order.getCommit()) {
                return answer.setChange(change(FoundChange.Kind.OVERWRITE, overwritten))
                        .build();
            }
        }
        for (LogRange range : order.getRangesList()) {
            try {
                search(range, answer);
            } catch (FirthException e) {
                if (e.code() != ErrorCode.OFFSET_EXPIRED) {
                    throw e;
                }
                answer.setChange(change(FoundChange.Kind.EXPIRED, 0));
            }
            if (answer.hasChange()) {
                break;
            }
        }
        return answer.build();
    }

    private HostedBucket bucket(LogRange range) {
        return store.bucketForRead(table.id(), range.getBucket());
    }

    private static FoundChange.Builder change(FoundChange.Kind kind, long commit) {
        return FoundChange.newBuilder().setKind(kind).setCommit(commit);
    }

    private void search(LogRange range, GroupAnswer.Builder answer) throws IOException {
        BucketLog log = bucket(range).log();
        long end = log.end();
        long next = range.getFrom();
        try (LogCursor cursor = new LogCursor(log, next, end)) {
            Envelope batch;
            while (bytesLeft > 0 && batchesLeft > 0 && (batch = cursor.next()) != null) {
                batchesLeft--;
                if (isSelected(cursor.reader(), batch)) {
                    answer.setChange(change(
                            batch.direct() ? FoundChange.Kind.DIRECT_WRITE : FoundChange.Kind.COMMIT, batch.commit()));
                    return;
                }
                next = batch.endOffset();
            }
        }
        answer.setUnfinished(answer.getUnfinished() || (next < end && (bytesLeft <= 0 || batchesLeft <= 0)));
        if (next > range.getFrom()) {
            answer.addRanges(range.toBuilder().setFrom(next));
        }
    }

    /** A changelog has the rows that left as well as those that came, so a row counts if it was or has become selected. */
    private boolean isSelected(SegmentReader reader, Envelope batch) throws IOException {
        Payload header = reader.header(batch);
        if (selections.stream().noneMatch(selected -> batches.mayMatch(selected.filter, header))) {
            return false;
        }
        if (!table.hasVersion(header.schemaId())
                && table.conversionFrom(header.schemaId()).losesAny(columns)) {
            return true;
        }
        byte[] payload = batches.read(reader, batch, header);
        bytesLeft -= payload.length;
        RowBatch rows = batches.decode(payload);
        ColumnCursor cursor = rows.cursor();
        for (int row = 0; row < rows.rows(); row++) {
            for (Selected selected : selections) {
                if (selected.has(cursor.at(row))) {
                    return true;
                }
            }
        }
        return false;
    }
}
