package io.firth.server.group;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.proto.GroupCommand;
import io.firth.proto.Lineage;
import io.firth.proto.OffsetsReply;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.WriteRequest;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class IncarnationsTest {
    /** A group with one bucket, in which each write is one record. */
    private static final class History {
        final Incarnations incarnations = new Incarnations(1, List::of);
        final Stints stints = new Stints(List.of());
        long end;

        History(long... writers) {
            for (long writer : writers) {
                incarnations.count(GroupCommand.newBuilder()
                        .setIncarnation(writer)
                        .setWrite(WriteRequest.getDefaultInstance())
                        .build());
                stints.begin(writer, end++);
            }
        }

        long sharedWith(History other) {
            Lineage lineage = other.incarnations
                    .marked(OffsetsRequest.newBuilder().setWantsLineage(true).build(), OffsetsReply.newBuilder())
                    .getLineage();
            return stints.endBefore(incarnations.since(lineage), end);
        }
    }

    @Test
    void aCopyPartsFromItsOriginalHoweverOftenBothRestart() {
        History copy = new History(1, 1, 2, 1, 7, 7, 8, 9);
        assertThat(copy.sharedWith(new History(1, 1, 2, 1, 1, 3, 4, 5))).isEqualTo(4);
        assertThat(copy.sharedWith(new History(1, 1, 2, 1, 7, 7, 8, 9, 9, 10))).isEqualTo(8);
        assertThat(copy.sharedWith(new History(3))).isZero();
    }

    @Test
    void whatTheFirstReleaseWroteIsSharedWithASeamThatHasNoLineage() {
        assertThat(new History(0, 0, 0, 7).sharedWith(new History(0, 0, 0, 0, 0)))
                .isEqualTo(3);
    }

    @Test
    void whatWasWrittenSinceIsNotThoughAClientOfThatReleaseHasReadIt() {
        History upgraded = new History(0, 0, 7, 7);
        upgraded.incarnations.noteReadUnmarked(0);
        assertThat(upgraded.sharedWith(new History())).isEqualTo(2);
    }

    @Test
    void countingBeginsWhenAnUpgradeIsOverAndThenMissesNoWrite() {
        assertThat(new History(0, 0).incarnations.latest().getWrites()).isZero();
        assertThat(new History(0, 7, 0).incarnations.latest().getWrites()).isEqualTo(2);
    }

    @Test
    void aLongLineageIsCutShortAndNeverGuessedAt() {
        History original = new History(
                LongStream.rangeClosed(1, Incarnations.LONGEST_LINEAGE + 2).toArray());
        assertThat(new History(1, 2, 3, -7).sharedWith(original)).isEqualTo(3);
        assertRefused(ErrorCode.LIMIT_EXCEEDED, "restarts", () -> new History(1, 2, -7).sharedWith(original));
    }

    @Test
    void retentionKeepsTheStintsThatReachTheStartOfTheLog() {
        History copy = new History(1, 2, 7, 8, 8);
        copy.stints.trim(3);
        assertThat(copy.stints.save()).hasSize(2);
        assertThat(copy.sharedWith(new History(1, 2, 2))).isEqualTo(2);
    }
}
