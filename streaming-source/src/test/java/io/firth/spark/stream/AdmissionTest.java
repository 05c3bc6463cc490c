package io.firth.spark.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.BucketRange;
import io.firth.proto.Step;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class AdmissionTest {
    private static Step published(long commit, long end) {
        return Step.newBuilder().setCommit(commit).setEnd(end).setBytes(1).build();
    }

    private static Step direct(long timestamp, long end) {
        return Step.newBuilder()
                .setDirect(true)
                .setTimestamp(timestamp)
                .setEnd(end)
                .setBytes(1)
                .build();
    }

    private static PendingLog log(long bucket, boolean goesOn, List<Step> steps) {
        long end = steps.get(steps.size() - 1).getEnd() + (goesOn ? 1 : 0);
        return new PendingLog(
                BucketRange.newBuilder().setBucket(bucket).setTo(end).build(), steps);
    }

    /** Two buckets that start at 0, and whose logs end where their steps do, unless the first is said to go on. */
    private static List<Long> ends(long maxRows, boolean firstGoesOn, List<Step> first, List<Step> second) {
        Map<Long, Long> ends = new Admission(
                        List.of(log(1, firstGoesOn, first), log(2, false, second)),
                        new RateLimit(maxRows, Long.MAX_VALUE))
                .ends();
        return List.of(ends.get(1L), ends.get(2L));
    }

    private static Step at(long timestamp, Step step) {
        return step.toBuilder().setTimestamp(timestamp).build();
    }

    private static OptionalLong moment(long maxRows, PendingLog... logs) {
        return new MomentAdmission(List.of(logs), new RateLimit(maxRows, Long.MAX_VALUE)).moment();
    }

    @Test
    void theMomentIsJustBeforeTheFirstCommitThatDoesNotFit() {
        PendingLog first = log(1, false, List.of(at(100, published(1, 10)), at(200, published(2, 20))));
        PendingLog stampedLater = log(2, false, List.of(at(105, published(1, 10)), at(205, published(2, 20))));
        assertThat(moment(35, first, stampedLater)).hasValue(199);
        assertThat(moment(40, first, stampedLater)).isEmpty();
        assertThat(moment(1, first, stampedLater)).as("or else the first").hasValue(100);
    }

    @Test
    void theMomentIsNoLaterThanWhatIsKnownOfEveryBucket() {
        assertThat(moment(
                        100,
                        log(1, true, List.of(at(100, published(1, 10)), at(200, published(2, 20)))),
                        log(2, false, List.of(at(300, published(3, 10))))))
                .hasValue(200);
    }

    @Test
    void directWritesToSeveralBucketsStayTogetherForAWhile() {
        PendingLog first = log(1, false, List.of(direct(100, 10), direct(102, 20)));
        assertThat(moment(10, first)).hasValue(101);
        assertThat(moment(10, first, log(2, false, List.of(direct(101, 10)))))
                .hasValue(100 + MomentAdmission.DIRECT_WRITES_TOGETHER.toMillis());
    }

    @Test
    void aCommitThatDoesNotFitWaitsForTheNextBatch() {
        assertThat(ends(
                        35,
                        false,
                        List.of(published(1, 10), published(2, 20)),
                        List.of(published(1, 10), published(2, 20))))
                .containsExactly(10L, 10L);
    }

    @Test
    void aCommitLargerThanTheLimitIsDividedEvenly() {
        assertThat(ends(
                        25,
                        false,
                        List.of(published(1, 10), published(1, 20)),
                        List.of(published(1, 10), published(1, 20))))
                .containsExactly(10L, 10L);
    }

    @Test
    void aStepLargerThanTheLimitIsStillTaken() {
        assertThat(ends(1, false, List.of(published(1, 10)), List.of(published(2, 10))))
                .containsExactly(10L, 0L);
    }

    @Test
    void directWritesAreTakenOldestFirst() {
        assertThat(ends(25, false, List.of(direct(5, 10), direct(9, 20)), List.of(direct(1, 10), direct(7, 20))))
                .containsExactly(10L, 10L);
    }

    @Test
    void aCommitIsNotTakenWhileABucketMayHaveMoreOfIt() {
        assertThat(ends(
                        100,
                        true,
                        List.of(published(1, 10), published(2, 20)),
                        List.of(published(1, 10), published(2, 20))))
                .containsExactly(10L, 10L);
    }
}
