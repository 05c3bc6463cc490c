package io.firth.lake.plan;

import com.google.common.math.LongMath;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.batch.Payload;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.LakeColumns;
import io.firth.lake.format.Layouts;
import io.firth.lake.read.KeyRangeReader;
import io.firth.proto.BucketRange;
import io.firth.proto.KeyRange;
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.LakeFile;
import io.firth.proto.SplitMeta;
import io.firth.proto.StoredField;
import io.firth.spec.Bucket;
import io.firth.spec.Conversion;
import io.firth.spec.TableSpec;
import io.firth.wire.Framing;
import io.firth.wire.Threads;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;

/** Measures splits, and divides them so that parallelism is not bound by the bucket count. */
public final class Splits {
    public static final Framing SERIALIZED = new Framing("FSPL", 2);

    private Splits() {}

    /** The same rows for a reader with another version of the columns, of which it reads these. */
    public static SplitMeta in(TableSpec table, int[] columns, SplitMeta split) {
        SplitMeta.Builder moved = split.toBuilder()
                .setRevision(Math.max(split.getRevision(), table.meta().getRevision()))
                .clearColumns()
                .addAllColumns(Ints.asList(columns));
        if (table.hasVersion(split.getSchemaId())) {
            return moved.build();
        }
        Conversion conversion = table.conversionFrom(split.getSchemaId());
        Map<StoredField, StoredField> layouts = new HashMap<>();
        return moved.setSchemaId(table.schemaId())
                .setFilter(conversion.filter(split.getFilter()))
                .clearLayout()
                .clearFiles()
                .addAllFiles(split.getFilesList().stream()
                        .map(file -> LakeColumns.converted(
                                Layouts.complete(file, split, conversion.from()), conversion, layouts))
                        .toList())
                .build();
    }

    /** Whether {@link #rows} is exact for a log table. */
    public static boolean isCounted(SplitMeta split) {
        return split.getDeletesCount() == 0 && !split.getHasGaps();
    }

    /** An upper estimate: the tail's updates and deletes count as rows, and the filter is left out. */
    public static long rows(SplitMeta split) {
        long rows = split.getKeys().getEstimatedRows()
                + split.getFilesList().stream().mapToLong(Splits::rows).sum();
        return rows
                + (split.getEmitsTails()
                        ? split.getTailsList().stream()
                                .mapToLong(tail -> tail.getTo() - tail.getFrom())
                                .sum()
                        : 0);
    }

    private static long rows(LakeFile file) {
        return file.getRows() - file.getDeletedRows();
    }

    /**
     * Parts of about this many rows that together have the split's rows, in order. A file is never divided, nor is a
     * keyed tail: parts with files load only the tail's keys, and the last part emits its rows.
     */
    public static List<SplitMeta> divide(SplitMeta split, boolean keyed, long targetRows) {
        if (split.hasKeys() || split.getIndivisible() || rows(split) <= targetRows) {
            return List.of(split);
        }
        List<SplitMeta> parts = new ArrayList<>();
        SplitMeta empty = (keyed ? split.toBuilder() : split.toBuilder().clearTails())
                .clearFiles()
                .setEmitsTails(false)
                .build();
        for (List<LakeFile> files : pack(split.getFilesList(), Splits::rows, targetRows)) {
            parts.add(empty.toBuilder().addAllFiles(files).build());
        }
        if (split.getEmitsTails() && keyed) {
            parts.add((parts.isEmpty() ? empty : parts.remove(parts.size() - 1))
                    .toBuilder().setEmitsTails(true).build());
        } else if (split.getEmitsTails()) {
            split.getTailsList()
                    .forEach(tail -> divide(tail, targetRows)
                            .forEach(range -> parts.add(empty.toBuilder()
                                    .addTails(range)
                                    .setEmitsTails(true)
                                    .build())));
        }
        return parts;
    }

    /** The index in its partition of the one bucket that has all of a split's rows, if that is known. */
    public static OptionalInt bucket(SplitMeta split) {
        if (split.getFilesCount() > 0) {
            return split.getFiles(0).hasBucket()
                    ? OptionalInt.of(Bucket.indexOf(split.getFiles(0).getBucket()))
                    : OptionalInt.empty();
        }
        return OptionalInt.of(Bucket.indexOf(
                split.hasKeys() ? split.getKeys().getIndex() : split.getTails(0).getIndex()));
    }

    /** Equal ranges of at most this many offsets. */
    public static List<BucketRange> divide(BucketRange range, long targetRows) {
        long length = range.getTo() - range.getFrom();
        long step = LongMath.divide(
                length, Math.max(1, LongMath.divide(length, targetRows, RoundingMode.CEILING)), RoundingMode.CEILING);
        return LongStream.iterate(range.getFrom(), from -> from < range.getTo(), from -> from + step)
                .mapToObj(from -> range.toBuilder()
                        .setFrom(from)
                        .setTo(Math.min(from + step, range.getTo()))
                        .build())
                .toList();
    }

    /** Divides a key range at keys that the server finds by walking it. */
    public static List<SplitMeta> divideKeys(Cluster cluster, TableSpec table, SplitMeta split, long targetRows) {
        KeyRange range = split.getKeys();
        if (range.getEstimatedRows() <= targetRows) {
            return List.of(split);
        }
        List<SplitMeta> parts = new ArrayList<>();
        KeyRange.Builder part = range.toBuilder().setEstimatedRows(0);
        ByteString position = range.getFromKey();
        while (true) {
            KeyScanReply page = Threads.join(KeyRangeReader.send(
                    cluster,
                    table,
                    range,
                    KeyScanRequest.newBuilder()
                            .setFromKey(position)
                            .setMaxRows(Ints.saturatedCast(targetRows - part.getEstimatedRows()))));
            part.setEstimatedRows(
                    part.getEstimatedRows() + Payload.of(page.getPayload()).rows());
            position = page.getNextKey();
            if (!page.hasNextKey() || part.getEstimatedRows() >= targetRows) {
                parts.add(split.toBuilder()
                        .setKeys(part.setToKey(page.hasNextKey() ? position : range.getToKey()))
                        .build());
                if (!page.hasNextKey()) {
                    return parts;
                }
                part.setFromKey(position).setEstimatedRows(0);
            }
        }
    }

    /** Groups neighbours while they fit a target, keeping their order. An item that is larger stands alone. */
    public static <T> List<List<T>> pack(List<T> items, ToLongFunction<T> weight, long target) {
        List<List<T>> groups = new ArrayList<>();
        long filled = 0;
        for (T item : items) {
            long size = weight.applyAsLong(item);
            if (groups.isEmpty() || filled + size > target) {
                groups.add(new ArrayList<>());
                filled = 0;
            }
            groups.get(groups.size() - 1).add(item);
            filled += size;
        }
        return groups;
    }
}
