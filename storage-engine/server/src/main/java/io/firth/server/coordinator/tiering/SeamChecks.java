package io.firth.server.coordinator.tiering;

import static io.firth.ErrorCode.LAKE_DIVERGED;

import com.google.common.collect.Sets;
import io.firth.proto.GroupOrder;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Route;
import io.firth.proto.SeamReport;
import io.firth.server.group.GroupAnswers;
import io.firth.server.group.GroupClient;
import java.util.Set;

/** Readers and retention rely on a reported seam, so the groups are asked whether it is of their own past. */
public final class SeamChecks {
    private SeamChecks() {}

    public static void checkOwn(GroupClient groups, SeamReport seam) {
        checkWhereReachable(groups, seam).all();
    }

    /** Refuses a seam that a group disowns. The result tells which groups could not be asked. */
    public static GroupAnswers checkWhereReachable(GroupClient groups, SeamReport seam) {
        Set<Integer> asked = Sets.intersection(seam.getMarksMap().keySet(), Set.copyOf(groups.ids()));
        GroupAnswers answers = groups.tryEach(
                asked,
                group -> GroupOrder.newBuilder()
                        .setOffsets(OffsetsRequest.newBuilder()
                                .setRoute(Route.newBuilder().setTableId(seam.getTableId()))
                                .setClaimed(seam.getMarksOrThrow(group))));
        boolean disowned = answers.given().values().stream()
                .anyMatch(answer -> answer.getOffsets().getDisowned());
        if (disowned || asked.size() < seam.getMarksCount()) {
            throw LAKE_DIVERGED.error(
                    "The lake has writes that the log has lost, as when a data folder is put back from a copy. The log is kept. Put back the lake from the same moment too.");
        }
        return answers;
    }
}
