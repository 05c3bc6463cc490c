package io.firth.server.group;

import io.firth.batch.OffsetSets;
import io.firth.proto.BucketMeta;
import io.firth.proto.Deletions;
import io.firth.proto.ScrubRequest;
import java.util.Optional;
import java.util.stream.LongStream;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** Where a log bucket has records that take rows away, and which records a purge has erased. The apply thread changes it; any may read it. */
final class BucketDeletions {
    private volatile Deletions deletions;
    /** Never changed once it is here. */
    private volatile Roaring64NavigableMap erased;

    BucketDeletions(BucketMeta meta) {
        deletions = meta.getDeletions();
        erased = OffsetSets.decode(meta.getErased());
    }

    void saveTo(BucketMeta.Builder meta) {
        get().ifPresent(meta::setDeletions);
        meta.setErased(OffsetSets.encode(erased));
    }

    Optional<Deletions> get() {
        return Optional.of(deletions).filter(any -> !any.equals(Deletions.getDefaultInstance()));
    }

    /** Comes before the records are appended, so that whoever has seen them knows of them. */
    void note(long from, long to, int schemaId, boolean uneven) {
        Deletions.Builder next = deletions.toBuilder();
        // Rows that differed only in a column that is gone are equal now.
        long unevenTo = uneven ? to : schemaId != next.getSchemaId() ? next.getTo() : next.getUnevenTo();
        deletions = next.setFrom(next.getFrom() < next.getTo() ? next.getFrom() : from)
                .setTo(to)
                .setSchemaId(schemaId)
                .setUnevenTo(unevenTo)
                .build();
    }

    void noteGap(long to) {
        deletions = deletions.toBuilder()
                .setGapsTo(Math.max(to, deletions.getGapsTo()))
                .build();
    }

    /** No delete before the offset counts any more. */
    void passTo(long offset) {
        if (deletions.getFrom() < Math.min(offset, deletions.getTo())) {
            deletions = deletions.toBuilder()
                    .setFrom(Math.min(offset, deletions.getTo()))
                    .build();
        }
    }

    /** Rows and their deletes go in one step, however many it takes to write the files anew. */
    void hide(ScrubRequest resolved) {
        Roaring64NavigableMap all = OffsetSets.decode(resolved.getErased());
        all.or(erased);
        noteGap(all.isEmpty() ? 0 : resolved.getResolvedTo());
        erased = all;
        passTo(resolved.getResolvedTo());
    }

    void forgetErased(long to) {
        if (!erased.isEmpty() && erased.last() < to) {
            erased = new Roaring64NavigableMap();
        }
    }

    /** Whether one of the offsets is hidden. */
    boolean hidesAny(long from, long to) {
        Roaring64NavigableMap now = erased;
        return !now.isEmpty() && LongStream.range(from, to).anyMatch(now::contains);
    }

    boolean hides(long offset) {
        return erased.contains(offset);
    }
}
