package io.firth.spark.view;

import com.google.common.collect.Maps;
import io.firth.client.read.Cut;
import io.firth.lake.follow.StreamPlans;
import io.firth.proto.BucketOffsets;
import io.firth.proto.BucketRange;
import io.firth.proto.FrozenTable;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One source between two cuts. */
public record SourceStep(FrozenTable before, Cut cut) {
    private Map<Long, BucketOffsets> earlier() {
        return Maps.uniqueIndex(before.getBucketsList(), BucketOffsets::getBucket);
    }

    /** By bucket id. */
    Map<Long, Long> reached() {
        return Maps.transformValues(earlier(), BucketOffsets::getEnd);
    }

    List<BucketRange> ranges() {
        return StreamPlans.ranges(cut, reached(), cut.offsets(Cut.Entry::end));
    }

    /** A log table has no records for the rows that leave it with their partition, or by retention. */
    Optional<String> obstacle() {
        Map<Long, BucketOffsets> earlier = earlier();
        for (Cut.Entry entry : cut.table().keyed() ? List.<Cut.Entry>of() : cut.buckets()) {
            BucketOffsets old = earlier.getOrDefault(entry.id(), BucketOffsets.getDefaultInstance());
            if (entry.offsets().getVisibleStart() > old.getVisibleStart()) {
                return Optional.of("rows of " + cut.table() + " were overwritten, or dropped with their partition");
            }
            if (before.getRound() == 0 && entry.start() > Math.max(old.getStart(), old.getVisibleStart())) {
                return Optional.of("retention took rows from the log of " + cut.table());
            }
        }
        return Optional.empty();
    }

    boolean hasChanged() {
        Map<Long, Long> reached = reached();

        // The view's hold must move on to the buckets that a rescale has opened.

        return !ranges().isEmpty()
                || obstacle().isPresent()
                || cut.buckets().stream()
                        .anyMatch(entry -> entry.end() > 0 && reached.getOrDefault(entry.id(), 0L) == 0);
    }
}
