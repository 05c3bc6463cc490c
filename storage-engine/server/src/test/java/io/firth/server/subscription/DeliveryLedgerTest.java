package io.firth.server.subscription;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.BucketRange;
import io.firth.proto.RecordRange;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeliveryLedgerTest {
    private static final long TIMEOUT = 30_000;

    private static DeliveryLedger over(long end, int buckets, String... options) {
        Map<String, String> given = new HashMap<>();
        Arrays.stream(options).map(option -> option.split("=")).forEach(pair -> given.put(pair[0], pair[1]));
        DeliveryLedger deliveries = new DeliveryLedger(given, List.of());
        LongStream.rangeClosed(1, buckets).forEach(bucket -> deliveries.grow(bucket, end));
        return deliveries;
    }

    private static BucketRange range(long bucket, long from, long to) {
        return BucketRange.newBuilder()
                .setBucket(bucket)
                .setFrom(from)
                .setTo(to)
                .build();
    }

    /** Each as {@code bucket:from-to#attempt}. */
    private static String shown(List<RecordRange> ranges) {
        return ranges.stream()
                .map(one -> "%d:%d-%d#%d"
                        .formatted(
                                one.getRange().getBucket(),
                                one.getRange().getFrom(),
                                one.getRange().getTo(),
                                one.getAttempt()))
                .collect(joining(" "));
    }

    @Test
    void waitingConsumersShareEvenlyAndBucketsTakeTurns() {
        DeliveryLedger deliveries = over(6, 2);
        assertThat(shown(deliveries.take("a", 100, 3, 0))).isEqualTo("1:0-4#1");
        assertThat(shown(deliveries.take("b", 100, 2, 0))).isEqualTo("2:0-4#1");
        assertThat(shown(deliveries.take("c", 100, 1, 0))).isEqualTo("1:4-6#1 2:4-6#1");
    }

    @Test
    void inKeyOrderARejectionTakesBackWhatFollowsWithoutBlamingIt() {
        DeliveryLedger deliveries = over(20, 1, "delivery=key_ordered");
        assertThat(shown(deliveries.take("a", 10, 1, 0))).isEqualTo("1:0-10#1");
        assertThat(deliveries.take("b", 10, 1, 0)).isEmpty();
        deliveries.acknowledge("a", List.of(range(1, 0, 3)));
        deliveries.reject("a", List.of(range(1, 3, 4)), 0);
        assertThat(deliveries.take("b", 10, 1, 999)).isEmpty();
        assertThat(shown(deliveries.take("b", 10, 1, 1000))).isEqualTo("1:3-4#2 1:4-10#1 1:10-13#1");
    }

    @Test
    void aLastAttemptIsMadeAloneAndThenTheRecordIsExhausted() {
        DeliveryLedger deliveries = over(3, 1, "deadLetterTable=failed", "maxAttempts=2");
        assertThat(shown(deliveries.take("a", 10, 1, 0))).isEqualTo("1:0-3#1");
        deliveries.leave("a");
        assertThat(shown(deliveries.take("b", 10, 1, 0))).isEqualTo("1:0-1#2");
        assertThat(deliveries.exhausted(TIMEOUT - 1)).isEmpty();
        assertThat(shown(deliveries.exhausted(TIMEOUT))).isEqualTo("1:0-1#2");
        assertThat(shown(deliveries.take("b", 10, 1, TIMEOUT))).isEqualTo("1:1-2#2");
    }

    @Test
    void aConsumerCannotRejectWhatAnotherHasByNow() {
        DeliveryLedger deliveries = over(5, 1);
        assertThat(shown(deliveries.take("slow", 10, 1, 0))).isEqualTo("1:0-5#1");
        assertThat(shown(deliveries.take("other", 10, 1, TIMEOUT))).isEqualTo("1:0-5#2");
        deliveries.reject("slow", List.of(range(1, 0, 5)), TIMEOUT);
        deliveries.leave("slow");
        assertThat(deliveries.take("third", 10, 1, 2 * TIMEOUT - 1)).isEmpty();
    }

    @Test
    void inKeyOrderALateAcknowledgementDoesNotLetNewerRecordsOvertakeTheRepeat() {
        DeliveryLedger deliveries = over(10, 1, "delivery=key_ordered");
        assertThat(shown(deliveries.take("slow", 5, 1, 0))).isEqualTo("1:0-5#1");
        assertThat(shown(deliveries.take("other", 5, 1, TIMEOUT))).isEqualTo("1:0-5#2");
        deliveries.acknowledge("slow", List.of(range(1, 0, 5)));
        assertThat(deliveries.take("slow", 5, 1, TIMEOUT)).isEmpty();
        deliveries.moveOn("other");
        assertThat(shown(deliveries.take("slow", 5, 1, TIMEOUT))).isEqualTo("1:5-10#1");
    }

    @Test
    void aBucketThatCannotBeReadGivesNothingUntilItCan() {
        DeliveryLedger deliveries = over(5, 2);
        deliveries.keepTo(() -> bucket -> bucket != 1);
        assertThat(shown(deliveries.take("a", 10, 1, 0))).isEqualTo("2:0-5#1");
        deliveries.keepTo(() -> bucket -> true);
        assertThat(shown(deliveries.take("a", 10, 1, 0))).isEqualTo("1:0-5#1");
    }

    private record Place(long bucket, long offset) {}

    private record Held(String consumer, long until) {}

    /**
     * Consumers take, acknowledge, reject, leave and stall at random, and now and then a new leader has only the
     * acknowledgements.
     */
    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4, 5, 6, 7, 8})
    void everyRecordIsAcknowledgedAndNoRuleIsBroken(long seed) {
        Random random = new Random(seed);
        boolean ordered = seed % 2 == 0;
        String[] options = {"maxUnackedRecords=25", "delivery=" + (ordered ? "key_ordered" : "round_robin")};
        DeliveryLedger deliveries = over(300, 3, options);
        Set<Place> acknowledged = new LinkedHashSet<>();
        Map<Place, Held> held = new LinkedHashMap<>();
        long now = 0;
        for (int step = 0; step < 50_000 && acknowledged.size() < 900; step++) {
            String consumer = "c" + random.nextInt(4);
            int action = random.nextInt(100);
            if (action < 45) {
                Set<Long> busy = held.keySet().stream().map(Place::bucket).collect(toSet());
                for (RecordRange taken :
                        deliveries.take(consumer, 1 + random.nextInt(20), 1 + random.nextInt(3), now)) {
                    for (long offset = taken.getRange().getFrom();
                            offset < taken.getRange().getTo();
                            offset++) {
                        Place place = new Place(taken.getRange().getBucket(), offset);
                        assertThat(acknowledged.contains(place))
                                .as("acknowledged before")
                                .isFalse();
                        assertThat(held.put(place, new Held(consumer, now + TIMEOUT)))
                                .isNull();
                        assertThat(!ordered || (!busy.contains(place.bucket()) && isNext(place, acknowledged, held)))
                                .as("in order")
                                .isTrue();
                    }
                }
                assertThat(held).hasSizeLessThanOrEqualTo(25);
            } else if (action < 90) {
                for (Place place : List.copyOf(held.keySet())) {
                    if (held.get(place).consumer().equals(consumer) && random.nextInt(5) > 0) {
                        assertThat(deliveries.acknowledge(
                                        consumer, List.of(range(place.bucket(), place.offset(), place.offset() + 1))))
                                .isOne();
                        acknowledged.add(place);
                        held.remove(place);
                    }
                }
            } else if (action < 93) {
                deliveries.reject(consumer, List.of(range(1, 0, 300)), now);
                held.entrySet()
                        .removeIf(entry -> entry.getKey().bucket() == 1
                                && entry.getValue().consumer().equals(consumer));
            } else if (action < 95) {
                deliveries.leave(consumer);
                held.values().removeIf(one -> one.consumer().equals(consumer));
            } else if (action < 99) {
                long later = now + random.nextInt(20_000);
                held.values().removeIf(one -> one.until() <= later);
                now = later;
            } else {
                DeliveryLedger heir = over(300, 3, options);
                acknowledged.forEach(place ->
                        heir.acknowledge("", List.of(range(place.bucket(), place.offset(), place.offset() + 1))));
                deliveries = heir;
                held.clear();
            }
            assertThat(deliveries.backlog()).isEqualTo(900 - acknowledged.size());
        }
        assertThat(acknowledged).hasSize(900);
    }

    private static boolean isNext(Place place, Set<Place> acknowledged, Map<Place, Held> held) {
        return LongStream.range(0, place.offset())
                .mapToObj(offset -> new Place(place.bucket(), offset))
                .allMatch(earlier -> acknowledged.contains(earlier) || held.containsKey(earlier));
    }
}
