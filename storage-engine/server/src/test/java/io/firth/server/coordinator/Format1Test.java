package io.firth.server.coordinator;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.commit.Conditions;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CommitStatus;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorState;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.CreateSubscription;
import io.firth.proto.Property;
import io.firth.proto.StoredTable;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.ViewState;
import io.firth.table.TablePath;
import io.firth.wire.Protocol;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Release 0.1.0 wrote the golden file: the commands of a Raft log, some of which it refused, each followed by its checkpoint of that time. Table 1 is
 * written by a stream, by a request with an idempotency key, and with table 4 by a connector. It has a subscription, a view and a sink's lease.
 */
class Format1Test {
    private static final long SOURCE = 1;
    private static final long BUCKET = 3;

    private final List<CoordinatorCommand> commands = new ArrayList<>();
    private final List<CoordinatorState> checkpoints = new ArrayList<>();

    Format1Test() throws IOException {
        try (InputStream in =
                new GZIPInputStream(Format1Test.class.getResourceAsStream("/golden/coordinator-0.1.0.gz"))) {
            for (CoordinatorCommand command; (command = CoordinatorCommand.parseDelimitedFrom(in)) != null; ) {
                commands.add(command);
                checkpoints.add(CoordinatorState.parseDelimitedFrom(in));
            }
        }
    }

    private Metadata openedAt(int checkpoint) {
        Metadata metadata = new Metadata(checkpoints.get(checkpoint));
        for (CoordinatorCommand command : commands.subList(checkpoint + 1, commands.size())) {
            try {
                ChangeResult unused = metadata.apply(command);
            } catch (FirthException refused) {
                // The comparison with the last checkpoint shows whether the release refused it too.
            }
        }
        return new Metadata(metadata.save());
    }

    /** Less what no answer depends on: when most properties were set, and the order in which commits finished. */
    private static CoordinatorState comparable(Metadata metadata) {
        CoordinatorState saved = metadata.save();
        CoordinatorState.Builder state = saved.toBuilder()
                .clearFinishedCommits()
                .addAllFinishedCommits(saved.getFinishedCommitsList().stream()
                        .sorted(Comparator.comparingLong(CommitStatus::getCommitId))
                        .toList());
        for (Property.Builder property : state.getPropertiesBuilderList()) {
            if (!property.getName().equals(Conditions.REFRESH)) {
                property.clearCommit().setSetAt(property.getOwner().isEmpty() ? property.getSetAt() : 0);
            }
        }
        state.getTablesBuilderList().forEach(StoredTable.Builder::clearView);
        return state.build();
    }

    @Test
    void replayingTheLogFromAnyCheckpointGivesWhatTheReleaseEndedWith() {
        CoordinatorState last = comparable(openedAt(commands.size() - 1));
        for (int checkpoint = 0; checkpoint < commands.size(); checkpoint++) {
            assertThat(comparable(openedAt(checkpoint)))
                    .as("from checkpoint %d", checkpoint)
                    .isEqualTo(last);
        }
    }

    @Test
    void principalsThatAnOlderReplicaWouldDropAreDropped() {
        Metadata metadata = openedAt(commands.size() - 1);
        for (Change.Builder change : List.of(
                Change.newBuilder()
                        .setCreateSubscription(CreateSubscription.newBuilder()
                                .setSubscription(SubscriptionMeta.newBuilder()
                                        .setName("later")
                                        .setTableId(SOURCE)
                                        .setPrincipal("ann"))),
                Change.newBuilder()
                        .setConnector(ConnectorChange.newBuilder()
                                .setName("shop")
                                .setSetPaused(false)
                                .setPrincipal("ann")))) {
            ChangeResult unused = metadata.apply(CoordinatorCommand.newBuilder()
                    .setSemantics(Protocol.FIRST)
                    .setChange(change)
                    .build());
        }
        assertThat(metadata.subscriptions.definitions())
                .hasSize(2)
                .allMatch(one -> one.getPrincipal().isEmpty());
        assertThat(metadata.connectors.get("shop").getMeta().getPrincipal()).isEmpty();
    }

    @Test
    void aSinksLeaseOutlivesItsSinkAsItDoesOnAReplicaOfTheRelease() {
        Metadata metadata = openedAt(commands.size() - 1);
        int leases = metadata.holds.leases().size();
        for (ConnectorState connector : List.copyOf(metadata.connectors.all())) {
            CoordinatorCommand.Builder delete = CoordinatorCommand.newBuilder().setSemantics(Protocol.FIRST);
            delete.getChangeBuilder()
                    .getConnectorBuilder()
                    .setDelete(connector.getMeta().getUid());
            ChangeResult unused = metadata.apply(delete.build());
        }
        assertThat(metadata.connectors.all()).isEmpty();
        assertThat(metadata.holds.leases())
                .isNotEmpty()
                .hasSize(leases)
                .allMatch(lease -> lease.getOwner().isEmpty());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void whatRefusedACommitOrHeldALogStillDoes(boolean fromTheLog) {
        Metadata metadata = openedAt(fromTheLog ? 0 : commands.size() - 1);
        long now = commands.get(commands.size() - 1).getTime();
        ByteString key = ByteString.copyFrom(new byte[16]);
        assertThat(metadata.properties.areRepeated(List.of(Conditions.epoch(SOURCE, "stream:q", 5)), now))
                .isTrue();
        assertThat(metadata.properties.areRepeated(List.of(Conditions.epoch(SOURCE, "stream:q", 6)), now))
                .isFalse();
        assertThat(metadata.properties.areRepeated(List.of(Conditions.idempotencyKey(key, 7)), now))
                .isTrue();
        assertRefused(
                ErrorCode.KEY_REUSED,
                "other rows",
                () -> metadata.properties.areRepeated(List.of(Conditions.idempotencyKey(key, 8)), now));

        ConnectorState connector = metadata.connectors.withPosition("shop");
        assertThat(connector.getPositionMap()).isEqualTo(Map.of("at", ByteString.copyFromUtf8("second")));
        assertThat(metadata.properties.areRepeated(
                        List.of(Conditions.claim(connector.getMeta(), connector.getEpoch())), now))
                .isFalse();

        ViewState view = metadata.describeForReading(
                        metadata.catalog.table(new TablePath("default", "v")).id(), true)
                .getView();
        assertThat(List.of(view.getRefresh(), view.getCommit(), view.getLayout(), view.getError(), view.getCutsCount()))
                .containsExactly(2L, 2L, "rows", "broken", 1);
        assertThat(metadata.holds.on(SOURCE, now))
                .extracting(hold -> hold.getOwner().replaceFirst(" .*", "") + " " + hold.getPinsOrThrow(BUCKET))
                .containsExactlyInAnyOrder("connector 40", "subscription 30", "table 20");
    }
}
