package io.firth.client.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.GroupView;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LostMajoritiesTest {
    private long now;

    private LostMajorities client(Map<String, String> options) {
        return new LostMajorities(ClientOptions.majorityTimeout(ClientOptions.ALL.check(options)), () -> now);
    }

    /** One report a second, each with the seconds for which its server has seen no majority. */
    private boolean givesUpAfter(LostMajorities client, int... reports) {
        for (int seconds : reports) {
            now += Duration.ofSeconds(1).toNanos();
            client.hear(GroupView.newBuilder()
                    .setId(1)
                    .setMajorityLostMillis(1000L * seconds)
                    .build());
        }
        assertThat(client.lost(2)).isEmpty();
        return client.lost(1).isPresent();
    }

    @Test
    void aClientWaitsThroughAShortOutageButNotALongOne() {
        LostMajorities client = client(Map.of());
        assertThat(givesUpAfter(client, 0, 0, 0, 11, 12, 13, 14)).isFalse();
        assertThat(givesUpAfter(client, 15)).isTrue();
        assertThat(givesUpAfter(client, 0)).isFalse();
    }

    @Test
    void aServerThatIsCutOffIsNotBelievedBeforeOrAgainstTheOthers() {
        assertThat(givesUpAfter(client(Map.of()), 600)).isFalse();
        assertThat(givesUpAfter(client(Map.of()), 600, 0, 602, 603, 0, 605)).isFalse();
    }

    @Test
    void oldReportsDoNotCount() {
        LostMajorities client = client(Map.of());
        assertThat(givesUpAfter(client, 600, 601, 602)).isTrue();
        now += Duration.ofMinutes(1).toNanos();
        assertThat(client.lost(1)).isEmpty();
        assertThat(givesUpAfter(client, 663)).isFalse();
    }

    @Test
    void aRetryTimeoutThatWasSetHoldsUnlessBothAre() {
        assertThat(givesUpAfter(client(Map.of("Client.Retry.Timeout", "1h")), 600, 601, 602))
                .isFalse();
        Map<String, String> both = Map.of("client.retry.timeout", "1h", "client.majority.timeout", "10min");
        assertThat(givesUpAfter(client(both), 597, 598, 599)).isFalse();
        assertThat(givesUpAfter(client(both), 600, 601, 602)).isTrue();
    }
}
