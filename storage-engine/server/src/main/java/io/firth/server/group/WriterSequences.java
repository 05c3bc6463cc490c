package io.firth.server.group;

import io.firth.proto.Placed;
import io.firth.proto.Produced;
import io.firth.proto.ProducedAt;
import io.firth.proto.WriterMeta;
import java.time.Duration;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** The last batch that each direct writer put into a bucket, which is what makes a retry harmless. */
final class WriterSequences {
    /** Clients take a new id long before this. */
    private static final long KEEP_MILLIS = Duration.ofDays(1).toMillis();

    private static final int MAX_WRITERS = 10_000;

    /** As many as a Kafka producer may have unanswered. */
    private static final int PRODUCED_BATCHES = 5;

    /** The least recent first. */
    private final Map<Long, WriterMeta> writers = new LinkedHashMap<>();

    WriterSequences(List<WriterMeta> saved) {
        saved.forEach(writer -> writers.put(writer.getWriter(), writer));
    }

    Collection<WriterMeta> save() {
        return writers.values();
    }

    long next(long writer) {
        WriterMeta last = writers.get(writer);
        return last == null ? 0 : last.getSequence() + 1;
    }

    /** The offset after the writer's last batch. */
    long end(long writer) {
        return writers.getOrDefault(writer, WriterMeta.getDefaultInstance()).getEnd();
    }

    void record(long writer, long sequence, long end, long time) {
        put(WriterMeta.newBuilder().setWriter(writer).setSequence(sequence).setEnd(end), time);
    }

    /** The offset that a Kafka producer's batch got, if it has come before. */
    OptionalLong offsetOf(long writer, Produced batch) {
        return producedBy(writer).stream()
                .filter(earlier -> earlier.getBatch().equals(batch))
                .mapToLong(ProducedAt::getOffset)
                .findAny();
    }

    /** Whether a new batch follows its producer's last. A producer that is not known here may begin anywhere. */
    Placed.Fate judge(long writer, Produced batch) {
        List<ProducedAt> earlier = producedBy(writer);
        if (earlier.isEmpty()) {
            return Placed.Fate.STORED;
        }
        Produced last = earlier.get(earlier.size() - 1).getBatch();
        if (batch.getEpoch() < last.getEpoch()) {
            return Placed.Fate.OLD_EPOCH;
        }
        int expected = batch.getEpoch() > last.getEpoch()
                ? 0
                : (last.getFirstSequence() + last.getRecords()) & Integer.MAX_VALUE;
        return batch.getFirstSequence() == expected ? Placed.Fate.STORED : Placed.Fate.OUT_OF_ORDER;
    }

    void record(long writer, Produced batch, long offset, long time) {
        List<ProducedAt> earlier = producedBy(writer);
        put(
                WriterMeta.newBuilder()
                        .setWriter(writer)
                        .addAllProduced(
                                earlier.subList(Math.max(0, earlier.size() + 1 - PRODUCED_BATCHES), earlier.size()))
                        .addProduced(ProducedAt.newBuilder().setBatch(batch).setOffset(offset)),
                time);
    }

    private List<ProducedAt> producedBy(long writer) {
        return writers.getOrDefault(writer, WriterMeta.getDefaultInstance()).getProducedList();
    }

    private void put(WriterMeta.Builder writer, long time) {
        writers.remove(writer.getWriter());
        writers.put(writer.getWriter(), writer.setWrittenAt(time).build());
        Iterator<WriterMeta> oldest = writers.values().iterator();
        while (oldest.next().getWrittenAt() < time - KEEP_MILLIS || writers.size() > MAX_WRITERS) {
            oldest.remove();
        }
    }
}
