package io.firth.server.coordinator.move;

import io.firth.proto.BucketLoad;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Works out which buckets should move, so that the groups have about equal shares of the bytes and of the traffic. */
final class BucketPlanner {
    /** No bucket is moved for a difference below this part of a group's fair share. */
    private static final double TOLERANCE = 0.2;

    /** Less in all says nothing of a bucket's load. */
    private static final long LEAST_TRAFFIC = 1 << 20;

    record Move(long tableId, long bucket, int to) {}

    private record Weighed(BucketLoad bucket, double weight) {}

    private static final Comparator<Weighed> LIGHTEST = Comparator.comparingDouble(Weighed::weight)
            .thenComparingLong(one -> one.bucket().getBucket());

    private static final class Group {
        final int id;
        final NavigableSet<Weighed> movable = new TreeSet<>(LIGHTEST);
        double weight;

        Group(int id) {
            this.id = id;
        }
    }

    private BucketPlanner() {}

    /** {@code loads} are by group, and have every group that may take buckets. A bucket moves once at most. */
    static List<Move> plan(SortedMap<Integer, List<BucketLoad>> loads, Predicate<BucketLoad> isMovable) {
        List<BucketLoad> all = loads.values().stream().flatMap(List::stream).toList();
        double bytes = (double)
                Math.max(1, all.stream().mapToLong(BucketLoad::getBytes).sum());
        double traffic = (double) Math.max(
                LEAST_TRAFFIC, all.stream().mapToLong(BucketLoad::getTraffic).sum());
        List<Group> groups = new ArrayList<>();
        loads.forEach((id, buckets) -> {
            Group group = new Group(id);
            groups.add(group);
            for (BucketLoad bucket : buckets) {
                Weighed weighed = new Weighed(
                        bucket, (double) bucket.getBytes() / bytes + (double) bucket.getTraffic() / traffic);
                group.weight += weighed.weight();
                if (weighed.weight() > 0 && isMovable.test(bucket)) {
                    group.movable.add(weighed);
                }
            }
        });
        double tolerated = TOLERANCE
                * groups.stream().mapToDouble(group -> group.weight).average().orElse(0);
        List<Move> moves = new ArrayList<>();
        for (Optional<Move> next = step(groups, tolerated); next.isPresent(); next = step(groups, tolerated)) {
            moves.add(next.get());
        }
        return moves;
    }

    /** To the lightest group, from the heaviest that has a bucket which narrows their difference. */
    private static Optional<Move> step(List<Group> groups, double tolerated) {
        groups.sort(Comparator.<Group>comparingDouble(group -> -group.weight).thenComparingInt(group -> group.id));
        for (Group from : groups) {
            Group to = groups.get(groups.size() - 1);
            double difference = from.weight - to.weight;
            Weighed half = new Weighed(BucketLoad.getDefaultInstance(), difference / 2);
            Optional<Weighed> best = Stream.of(from.movable.floor(half), from.movable.ceiling(half))
                    .filter(one -> one != null && difference > tolerated && one.weight() < difference - tolerated / 2)
                    .min(Comparator.comparingDouble(one -> Math.abs(one.weight() - half.weight())));
            if (best.isPresent()) {
                from.movable.remove(best.get());
                from.weight -= best.get().weight();
                to.weight += best.get().weight();
                return Optional.of(new Move(
                        best.get().bucket().getTableId(), best.get().bucket().getBucket(), to.id));
            }
        }
        return Optional.empty();
    }
}
