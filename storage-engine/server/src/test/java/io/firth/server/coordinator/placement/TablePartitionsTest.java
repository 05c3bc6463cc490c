package io.firth.server.coordinator.placement;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorState;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.PartitionMeta;
import io.firth.server.coordinator.TestMetadata;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.testing.TestTables;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TablePartitionsTest {
    private final TestMetadata state = new TestMetadata();

    @Test
    void anAbortedCommitLeavesNoPartition() {
        long table = state.create(TestTables.LOG.partitionedBy("id"));
        long commit = state.begin(table).getCommitId();
        state.change(Change.newBuilder()
                .setEnsurePartitions(EnsurePartitions.newBuilder()
                        .setTableId(table)
                        .setCommitId(commit)
                        .addKeys(ByteString.fromHex("010002"))));
        assertThat(state.view(table).getPartitionsList()).isEmpty();
        state.change(Change.newBuilder().setAbortCommit(commit));
        assertThat(state.saved().getTables(0).getPartitionsList()).isEmpty();
    }

    private List<PartitionMeta> ensure(long table, String... keys) {
        return state.change(Change.newBuilder()
                        .setEnsurePartitions(EnsurePartitions.newBuilder()
                                .setTableId(table)
                                .addAllKeys(Lists.transform(List.of(keys), ByteString::fromHex))))
                .getPartitionsList();
    }

    @Test
    void eachNewKeyGetsOnePartitionWhoseBucketsHaveIdsOfTheirOwn() {
        long table = state.create(TestTables.LOG.partitionedBy("id"));
        List<PartitionMeta> made = ensure(table, "010002", "010004", "010002");
        assertThat(made.get(2)).isEqualTo(made.get(0));
        assertThat(state.view(table).getPartitionsList()).isEqualTo(made.subList(0, 2));
        assertThat(ensure(table, "010004")).containsExactly(made.get(1));

        List<Long> ids =
                new ArrayList<>(List.of(table, made.get(0).getId(), made.get(1).getId(), state.create(TestTables.LOG)));
        Bucket.of(made.subList(0, 2)).forEach(bucket -> ids.add(bucket.id()));
        assertThat(ids).doesNotHaveDuplicates();
    }

    @Test
    void droppedPartitionsHaveALimitOfTheirOwn() {
        TableSpec table = state.catalog().table(state.create(TestTables.LOG.partitionedBy("id")));
        CoordinatorState saved = state.saved();
        TablePartitions partitions =
                new TablePartitions(state.catalog(), new IdSequence(saved), new StoredTopology(saved), saved);
        BiConsumer<Integer, PartitionMeta.State> mark = (count, mode) -> partitions.apply(new TablePartitions.Changed(
                table.id(),
                IntStream.range(0, count)
                        .mapToObj(i -> PartitionMeta.newBuilder()
                                .setId(1000L + i)
                                .setKey(ByteString.copyFromUtf8("key " + i))
                                .setState(mode)
                                .build())
                        .toList()));
        EnsurePartitions another = EnsurePartitions.newBuilder()
                .addKeys(ByteString.fromHex("010002"))
                .build();

        mark.accept(TablePartitions.MAX_PARTITIONS, PartitionMeta.State.LIVE);
        assertRefused(ErrorCode.LIMIT_EXCEEDED, "Drop some", () -> partitions.decideEnsure(table, another));
        mark.accept(1, PartitionMeta.State.DROPPED);
        assertThat(partitions.decideEnsure(table, another).partitions()).hasSize(1);
        mark.accept(TablePartitions.MAX_KNOWN_PARTITIONS, PartitionMeta.State.DROPPED);
        assertRefused(ErrorCode.LIMIT_EXCEEDED, "table.log.ttl", () -> partitions.decideEnsure(table, another));
    }

    @Test
    void oneBadKeyMakesNoPartition() {
        long table = state.create(TestTables.LOG.partitionedBy("id"));
        CoordinatorState before = state.saved();
        assertThatThrownBy(() -> ensure(table, "010002", "05")).isInstanceOf(FirthException.class);
        assertThat(state.saved()).isEqualTo(before);
    }
}
