package io.firth.client;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.ErrorCode;
import io.firth.client.read.Cut;
import io.firth.client.read.KeyLocator;
import io.firth.client.read.Moment;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.filter.Filters;
import io.firth.proto.Clearing;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Conditional writes, and what turns, overwrites and moments mean for direct writers. */
@Tag("slow")
class TurnsTest {
    @RegisterExtension
    static final ConnectedServer SERVER = new ConnectedServer();

    private static final TableDefinition COUNTS = TableDefinition.of(
                    Field.of("k", DataType.INT), Field.of("n", DataType.INT))
            .withPrimaryKey("k")
            .withOption("bucket.num", "4");

    private final Table table = SERVER.create(COUNTS);
    private final Cluster cluster = SERVER.connection().cluster();

    private static CompletableFuture<Void> inBackground(Runnable work) {
        return CompletableFuture.runAsync(work, task -> new Thread(task).start());
    }

    private static int increment(ConditionalWrite write) {
        int next = write.get(Row.of(1)).map(row -> (Integer) row.get(1)).orElse(0) + 1;
        write.put(Row.of(1, next));
        return next;
    }

    @Test
    void aConditionalWriteDependsOnTheKeysThatItReadAndOnNoOthers() {
        try (ConditionalWrite stale = table.newConditionalWrite();
                ConditionalWrite apart = table.newConditionalWrite()) {
            assertThat(stale.get(Row.of(1))).isEmpty();
            assertThat(apart.get(Row.of(2))).isEmpty();
            ConnectedServer.upsert(table, List.of(Row.of(1, 1)));
            stale.put(Row.of(3, 3));
            assertRefused(ErrorCode.INVALID_ARGUMENT, "Read all of its keys first", () -> stale.get(Row.of(3)));
            assertRefused(ErrorCode.WRITE_CONFLICT, "a direct writer", stale::commit);
            apart.put(Row.of(2, 2));
            apart.delete(Row.of(1));
            apart.commit();
        }
        assertThat(table.newLookup().getAll(List.of(Row.of(1), Row.of(2), Row.of(3))))
                .containsExactly(Optional.empty(), Optional.of(Row.of(2, 2)), Optional.empty());
    }

    @Test
    void racingIncrementsAllCount() {
        Set<Integer> results = ConcurrentHashMap.newKeySet();
        IntStream.range(0, 8)
                .mapToObj(thread -> inBackground(() ->
                        IntStream.range(0, 10).forEach(i -> results.add(table.readModifyWrite(TurnsTest::increment)))))
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(results).hasSize(80);
        assertThat(table.newLookup().get(Row.of(1))).contains(Row.of(1, 80));
    }

    @Test
    void aHeldWriterOutwaitsItsRetryTimeoutAndGoesOnWhenTheHolderHasDied() {
        long id = SERVER.spec(table).id();
        try (Cluster dying = new Cluster(() -> List.of(SERVER.address()), Map.of())) {
            new StatementTurn(dying, id, List.of(id)).hold();
        }
        try (Connection impatient = Connection.open(SERVER.address(), Map.of("client.retry.timeout", "1s"))) {
            CompletableFuture<Void> write =
                    inBackground(() -> ConnectedServer.upsert(impatient.table(table.path()), List.of(Row.of(1, 1))));
            await().during(Duration.ofSeconds(2)).atMost(Duration.ofMinutes(1)).until(() -> !write.isDone());
            write.join();
        }
        assertThat(table.newLookup().get(Row.of(1))).contains(Row.of(1, 1));
    }

    @Test
    void aCommitDoesNotWaitForItsOwnTurnIfThatLacksATable() {
        try (StatementTurn turn = new StatementTurn(cluster, SERVER.spec(table).id(), List.of());
                ConditionalWrite write = new ConditionalWrite(cluster, SERVER.spec(table), turn)) {
            turn.hold();
            assertThat(increment(write)).isEqualTo(1);
            write.commit();
        }
        assertThat(table.newLookup().get(Row.of(1))).contains(Row.of(1, 1));
    }

    @Test
    void aTurnHoldsThroughACrash() throws IOException {
        long id = SERVER.spec(table).id();
        CompletableFuture<Void> write;
        try (StatementTurn turn = new StatementTurn(cluster, id, List.of(id))) {
            turn.hold();
            SERVER.crash();
            SERVER.start();
            write = inBackground(() -> ConnectedServer.upsert(table, List.of(Row.of(1, 10))));
            try (ConditionalWrite held = new ConditionalWrite(cluster, SERVER.spec(table), turn)) {
                assertThat(increment(held)).isEqualTo(1);
                held.commit();
            }
        }
        write.join();
        assertThat(table.newLookup().get(Row.of(1))).contains(Row.of(1, 10));
    }

    /** Each row is acknowledged before the next is sent, and consecutive ones are mostly in different groups. */
    private CompletableFuture<Void> writeInOrder(AtomicInteger next, AtomicBoolean writing) {
        return inBackground(() -> {
            try (UpsertWriter writer = table.newUpsertWriter()) {
                while (writing.get()) {
                    writer.upsert(Row.of(next.get(), 0));
                    writer.flush();
                    next.incrementAndGet();
                }
            }
        });
    }

    @Test
    void anOverwriteTakesAllOfAWritersRowsUpToOneAndNoneAfter() {
        for (int round = 0; round < 3; round++) {
            ConnectedServer.upsert(
                    table,
                    IntStream.range(-60_000, 0).mapToObj(k -> Row.of(k, 0)).toList());
            AtomicInteger next = new AtomicInteger(round * 1_000_000);
            AtomicBoolean writing = new AtomicBoolean(true);
            CompletableFuture<Void> writer = writeInOrder(next, writing);
            StagedCommit.clearNow(
                    cluster, SERVER.spec(table), Clearing.newBuilder().setMatching(Filters.ALL));
            writing.set(false);
            writer.join();
            assertThat(table
                            .newLookup()
                            .getAll(IntStream.range(round * 1_000_000, next.get())
                                    .mapToObj(k -> Row.of(k))
                                    .toList())
                            .stream()
                            .map(Optional::isPresent))
                    .isSorted();
        }
    }

    @Test
    void aMomentNeverHasAWritersRowWithoutItsEarlierOnes() {
        long id = SERVER.spec(table).id();
        KeyLocator locator = new KeyLocator(cluster, SERVER.spec(table), new int[] {0});
        AtomicBoolean writing = new AtomicBoolean(true);
        CompletableFuture<Void> writer = writeInOrder(new AtomicInteger(), writing);
        CompletableFuture<Void> committer = inBackground(() -> {
            // It changes no row, but hides the direct writes after it until it is published everywhere.
            while (writing.get()) {
                table.readModifyWrite(write -> {
                    IntStream.range(-3, 0).forEach(k -> write.delete(Row.of(k)));
                    return write;
                });
            }
        });
        List<Cut> cuts = IntStream.range(0, 200)
                .mapToObj(i -> Moment.of(cluster, List.of(id)).cut(id))
                .toList();
        writing.set(false);
        List.of(writer, committer).forEach(CompletableFuture::join);
        for (Cut cut : cuts) {
            long rows = cut.buckets().stream().mapToLong(Cut.Entry::end).sum();
            assertThat(cut.offsets(Cut.Entry::end))
                    .isEqualTo(
                            locator
                                    .locateAll(LongStream.range(0, rows)
                                            .mapToObj(k -> Row.of((int) k))
                                            .toList())
                                    .stream()
                                    .collect(Collectors.groupingBy(
                                            key -> key.bucket().id(), Collectors.counting())));
        }
    }
}
