package io.firth.gateway.backend;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.MoreExecutors;
import io.firth.ErrorCode;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SlotsTest {
    private final Slots slots = new Slots(1, Duration.ofDays(1));
    private final RequestScope request = new RequestScope(MoreExecutors.directExecutor());

    @Test
    void aSlotGoesToTheFirstWhoStillWaitsAndOnlyOnce() {
        Slots.Slot held = slots.take().join();
        CompletableFuture<Boolean> left = request.run(slots, () -> true);
        CompletableFuture<Slots.Slot> second = slots.take();
        CompletableFuture<Slots.Slot> third = slots.take();
        request.leave();
        held.close();
        held.close();

        assertRefused(ErrorCode.UNAVAILABLE, "has left", () -> Threads.join(left));
        assertThat(second).isCompleted();
        assertThat(third).isNotDone();
    }

    @Test
    void whoWaitsTooLongIsRefusedAndTakesNoLaterSlot() {
        Slots brief = new Slots(1, Duration.ofMillis(1));
        Slots.Slot held = brief.take().join();
        assertRefused(ErrorCode.UNAVAILABLE, "busy", () -> Threads.join(brief.take()));
        held.close();
        assertThat(brief.take()).isCompleted();
    }

    @Test
    void aStepThatFailsFreesItsSlotAndOneThatHoldsKeepsIt() {
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "torn",
                () -> Threads.join(request.run(slots, () -> {
                    throw new IOException("torn");
                })));
        assertThat(request.runAndHold(slots, () -> true)).isCompleted();
        CompletableFuture<Slots.Slot> next = slots.take();
        assertThat(next).isNotDone();
        request.release();
        assertThat(next).isCompleted();
    }
}
