package io.firth.server.coordinator.move;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.BucketLoad;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class BucketPlannerTest {
    private static BucketLoad bucket(long id, long bytes, long traffic) {
        return BucketLoad.newBuilder()
                .setBucket(id)
                .setBytes(bytes)
                .setTraffic(traffic)
                .build();
    }

    private static List<BucketPlanner.Move> plan(List<List<BucketLoad>> groups) {
        SortedMap<Integer, List<BucketLoad>> loads = new TreeMap<>();
        groups.forEach(buckets -> loads.put(loads.size() + 1, buckets));
        return BucketPlanner.plan(loads, any -> true);
    }

    @Test
    void newGroupsGetTheirShare() {
        Random random = new Random(1);
        List<List<BucketLoad>> groups = new ArrayList<>();
        Map<Long, BucketLoad> byId = new HashMap<>();
        for (int group = 0; group < 20; group++) {
            groups.add(new ArrayList<>());
            for (int i = 0; group < 4 && i < 200; i++) {
                BucketLoad bucket = bucket(byId.size(), 1 + random.nextInt(1 << 20), 0);
                byId.put(bucket.getBucket(), bucket);
                groups.get(group).add(bucket);
            }
        }
        List<BucketPlanner.Move> moves = plan(groups);
        for (BucketPlanner.Move move : moves) {
            groups.forEach(buckets -> buckets.remove(byId.get(move.bucket())));
            groups.get(move.to() - 1).add(byId.get(move.bucket()));
        }
        LongSummaryStatistics sizes = groups.stream()
                .mapToLong(buckets ->
                        buckets.stream().mapToLong(BucketLoad::getBytes).sum())
                .summaryStatistics();
        assertThat((double) (sizes.getMax() - sizes.getMin())).isLessThan(0.25 * sizes.getAverage());
        assertThat(moves).extracting(BucketPlanner.Move::bucket).doesNotHaveDuplicates();
        assertThat(plan(groups)).isEmpty();
    }

    @Test
    void twoBusyBucketsAreParted() {
        long busy = 1 << 30;
        assertThat(plan(List.of(
                        List.of(bucket(1, 100, busy), bucket(2, 100, busy)),
                        List.of(bucket(3, 100, 0), bucket(4, 100, 0)))))
                .extracting(BucketPlanner.Move::to)
                .containsExactly(2, 1);
    }

    @Test
    void aBucketDoesNotMoveJustToBeAloneElsewhere() {
        assertThat(plan(List.of(List.of(bucket(1, 1 << 30, 0)), List.of()))).isEmpty();
    }
}
