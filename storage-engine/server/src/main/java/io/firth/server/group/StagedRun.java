package io.firth.server.group;

import com.google.protobuf.ByteString;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.proto.StagedMeta;
import io.firth.server.log.Segment;
import io.firth.server.log.Stamp;
import io.firth.spec.TableSpec;
import io.firth.spec.WrittenBatch;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** The batches that one task attempt staged in one bucket, in a file of their own. */
final class StagedRun {
    private final long commitId;
    private final long attempt;
    private final Segment file;
    private final AtomicLong batches = new AtomicLong();
    private long publishedRows;
    private boolean adopted;
    private int deletesSchemaId;
    private boolean onlyDeletes;

    StagedRun(StagedMeta meta, Segment file) {
        this.file = file;
        commitId = meta.getCommitId();
        attempt = meta.getAttempt();
        batches.set(meta.getBatches());
        publishedRows = meta.getPublishedRows();
        adopted = meta.getAdopted();
        deletesSchemaId = meta.getDeletesSchemaId();
        onlyDeletes = meta.getOnlyDeletes();
    }

    StagedMeta meta() {
        return StagedMeta.newBuilder()
                .setCommitId(commitId)
                .setAttempt(attempt)
                .setSegment(file.meta())
                .setBatches(batches())
                .setPublishedRows(publishedRows)
                .setAdopted(adopted)
                .setDeletesSchemaId(deletesSchemaId)
                .setOnlyDeletes(onlyDeletes)
                .build();
    }

    /** Of its batches that take rows out of a log table, or 0 if none does. */
    int deletesSchemaId() {
        return deletesSchemaId;
    }

    void append(TableSpec table, ByteString payload) throws IOException {
        Payload header = Payload.of(payload);
        deletesSchemaId = !table.keyed() && header.hasChangeTypes() ? header.schemaId() : deletesSchemaId;
        onlyDeletes = (onlyDeletes || batches() == 0)
                && !table.keyed()
                && header.hasChangeTypes()
                && addsNone(WrittenBatch.decode(table, header, new int[0]));
        file.append(payload, header.rows(), Stamp.NONE);
        batches.incrementAndGet();
    }

    private static boolean addsNone(RowBatch records) {
        return IntStream.range(0, records.rows())
                .noneMatch(row -> records.change(row).isAfterImage());
    }

    /** Only such a run is published in a closed bucket, which has the rows that it takes. */
    boolean onlyDeletes() {
        return onlyDeletes;
    }

    long attempt() {
        return attempt;
    }

    long batches() {
        return batches.get();
    }

    Segment file() {
        return file;
    }

    /** Whether the file is still this run's to keep and to delete. */
    boolean ownsFile() {
        return !adopted;
    }

    long publishedRows() {
        return publishedRows;
    }

    boolean isPublished() {
        return publishedRows == file.endOffset();
    }

    void markPublished(long rows) {
        publishedRows = rows;
    }

    void markAdopted() {
        adopted = true;
        publishedRows = file.endOffset();
    }
}
