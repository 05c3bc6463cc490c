package io.firth.gateway.backend;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class RoomTest {
    private final List<String> evicted = new ArrayList<>();

    private Room.Share share(Room room, String name, long bytes) {
        Room.Share share = room.enter(() -> evicted.add(name));
        assertThat(share.tryResize(bytes)).isTrue();
        return share;
    }

    @Test
    void oneShareMayPassTheLimitSoThatHalfGrownOnesFinishInTurn() {
        Room room = new Room(100, 10, Duration.ofDays(1));
        Room.Share first = share(room, "first", 50);
        Room.Share second = share(room, "second", 50);
        second.awaitClient();

        assertThat(first.tryResize(200)).isTrue();
        assertThat(second.tryResize(200)).isFalse();
        CompletableFuture<Boolean> grown = second.resize(200);
        assertThat(room.takenBytes()).isEqualTo(250);
        share(room, "small", 50);
        assertThat(grown).isNotDone();

        first.close();
        assertThat(grown).isCompletedWithValue(true);
        assertThat(evicted).isEmpty();
    }

    @Test
    void onlyAsManyAreEvictedAsMustBeAndNoneThatWaitsForTheNodeOrHoldsLittle() {
        Room room = new Room(100, 10, Duration.ZERO);
        share(room, "tiny", 5).awaitClient();
        share(room, "middle", 25).awaitClient();
        share(room, "large", 40).awaitClient();
        share(room, "working", 30);
        share(room, "beyond", 500);
        assertThat(evicted).isEmpty();

        share(room, "new", 40);
        assertThat(evicted).containsExactly("large");
        assertThat(room.enter(() -> {}).tryResize(40)).isFalse();
        assertThat(evicted).containsExactly("large", "middle");
    }

    @Test
    void aPlaceIsTakenFromWhoeverHasStalledLongest() {
        Room room = new Room(100, 2, Duration.ZERO);
        Room.Share first = share(room, "first", 1);
        Room.Share second = share(room, "second", 1);
        assertRefused(ErrorCode.UNAVAILABLE, "busy", () -> room.enter(() -> {}));

        second.awaitClient();
        first.awaitClient();
        share(room, "third", 1);
        assertThat(evicted).containsExactly("second");
        assertThat(second.tryResize(1)).isFalse();
        assertThat(room.takenBytes()).isEqualTo(2);
    }

    @Test
    void bytesThatComeUnaskedHaveABoundToo() {
        Room room = new Room(100, 10, Duration.ZERO);
        assertThat(share(room, "first", 0).growUnasked(150)).isTrue();
        assertThat(share(room, "second", 0).growUnasked(51)).isFalse();
        assertThat(room.takenBytes()).isEqualTo(150);
    }
}
