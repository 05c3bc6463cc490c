package io.firth.server.subscription;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import io.firth.proto.Acknowledge;
import io.firth.proto.BucketRange;
import io.firth.proto.StoredSubscription;
import io.firth.proto.SubscriptionMeta;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The heap that a subscription keeps for a million records, in the replicated state and in its leader's ledger together. */
@Tag("slow")
class SubscriptionMemoryTest {
    private static final int RECORDS = 1_000_000;
    private static final long NOW = 1_800_000_000_000L;
    private static final Map<String, String> OPTIONS = Map.of("maxUnackedRecords", "1000000", "ackTimeout", "1h");

    private final long before = heap();

    /** As the collection left it. A moment later, any thread may have taken megabytes to allocate from. */
    private static long heap() {
        // A collector may leave some garbage in place, but not four times in a row.
        for (int i = 0; i < 4; i++) {
            System.gc();
        }
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP)
                .mapToLong(pool -> pool.getCollectionUsage().getUsed())
                .sum();
    }

    private void assertTakesUnder(int megabytes, Object... kept) {
        try {
            long taken = heap() - before;
            System.out.printf("It takes %.1f MB.%n", taken / 1e6);
            assertThat(taken).isLessThan(megabytes * 1_000_000L);
        } finally {
            Reference.reachabilityFence(kept);
        }
    }

    private static List<BucketRange> everySecond(long from, long to) {
        return LongStream.iterate(from, offset -> offset < to, offset -> offset + 2)
                .mapToObj(offset -> BucketRange.newBuilder()
                        .setBucket(1)
                        .setFrom(offset)
                        .setTo(offset + 1)
                        .build())
                .toList();
    }

    @Test
    void everySecondRecordIsAcknowledged() {
        SubscriptionState state = new SubscriptionState(StoredSubscription.newBuilder()
                .setMeta(SubscriptionMeta.newBuilder().putAllOptions(OPTIONS))
                .build());
        DeliveryLedger ledger = new DeliveryLedger(OPTIONS, List.of());
        ledger.grow(1, RECORDS);
        for (long from = 0; from < RECORDS; from += 10_000) {
            assertThat(ledger.take("a", 10_000, 1, NOW + from)).hasSize(1);
            List<BucketRange> ranges = everySecond(from, from + 10_000);
            state.acknowledge(Acknowledge.newBuilder().addAllRanges(ranges).build());
            assertThat(ledger.acknowledge("a", ranges)).isEqualTo(5000);
        }
        assertTakesUnder(8, state, ledger);

        StoredSubscription stored = state.save();
        assertThat(stored.getSerializedSize()).isLessThan(1_100_000);
        assertThat(new SubscriptionState(stored).save()).isEqualTo(stored);
        DeliveryLedger heir = new DeliveryLedger(OPTIONS, Iterables.concat(SubscriptionState.acknowledgedIn(stored)));
        heir.grow(1, RECORDS);
        assertThat(heir.backlog()).isEqualTo(RECORDS / 2);
        assertThat(heir.take("b", 3, 1, NOW).stream().map(one -> one.getRange().getFrom()))
                .containsExactly(1L, 3L, 5L);
    }

    @Test
    void everyRecordHasAnotherConsumerAndDeadlineThanItsNeighbour() {
        PackedRanges<Sent> ranges = new PackedRanges<>(Sent.CODEC);
        long[] claims = {0};
        for (long from = 0; from < RECORDS; from += 10_000) {
            for (int parity = 0; parity < 2; parity++) {
                ranges.change(
                        everySecond(from + parity, from + 10_000),
                        (old, count) -> new Sent(Sent.holder("c" + ++claims[0] % 9973), NOW + claims[0], 1));
            }
        }
        assertThat(ranges.pieceCount()).isEqualTo(RECORDS);
        assertTakesUnder(24, ranges);
    }
}
