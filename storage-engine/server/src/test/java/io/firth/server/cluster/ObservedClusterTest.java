package io.firth.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.ServerReport;
import io.firth.proto.Topology;
import io.firth.server.cluster.ObservedCluster.ObservedServer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ObservedClusterTest {
    private static ObservedServer silent(int seconds, boolean everHeard) {
        Duration time = Duration.ofSeconds(seconds);
        return new ObservedServer(
                ServerReport.newBuilder().setDiskSize(everHeard ? 1 : 0).build(), time, time, time);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "an election,                    0,  1, true,   0",
        "one server is down,             0, 99, true,   0",
        "two are down,                  20, 99, true,  20",
        "all are being restarted,       40, 40, false,  0",
        "only this one was started,     70, 70, false, 25"
    })
    void aMajorityIsLostSinceItsLastMemberWent(String when, int second, int third, boolean everHeard, int lost) {
        Topology.Builder topology = Topology.newBuilder();
        topology.addGroupsBuilder().addAllMembers(List.of(1, 2, 3));
        ObservedCluster seen = new ObservedCluster(
                topology.build(),
                Map.of(1, silent(0, true), 2, silent(second, everHeard), 3, silent(third, everHeard)));
        assertThat(seen.majorityLostFor(seen.group(0))).as(when).hasSeconds(lost);
    }
}
