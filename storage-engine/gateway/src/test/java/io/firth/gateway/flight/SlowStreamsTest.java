package io.firth.gateway.flight;

import static io.firth.gateway.FlightClient.COLUMNS;
import static io.firth.gateway.FlightClient.batch;
import static io.firth.gateway.FlightClient.commit;
import static io.firth.gateway.TestGateway.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Closer;
import com.google.common.net.HostAndPort;
import io.firth.ErrorCode;
import io.firth.batch.Limits;
import io.firth.client.arrow.ArrowTypes;
import io.firth.gateway.FlightClient;
import io.firth.gateway.FlightClient.Stream;
import io.firth.gateway.TestGateway;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.Room;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.FreePorts;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A Flight client that stops reading or sending holds no thread, no slot, and only so much memory. */
@Tag("slow")
class SlowStreamsTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    /** Several messages. */
    private static final List<Row> ROWS = rows(0, 5000, "x".repeat(1000));

    private final Closer parts = Closer.create();
    private final int port = FreePorts.next();

    @AfterEach
    void close() throws IOException {
        parts.close();
    }

    /** Of a second port of the server, which reads two endpoints at a time. */
    private FlightClient start(FlightPort.Rooms rooms) throws IOException {
        Backend backend = new Backend(GATEWAY.running().server());
        parts.register(backend::close);
        parts.register(new FlightPort(HostAndPort.fromParts("127.0.0.1", port), backend, Configuration::new, 2, rooms));
        return connect();
    }

    private FlightClient connect() {
        FlightClient client = new FlightClient(port, Map.of());
        parts.register(client::close);
        return client;
    }

    private static TablePath table(TableDefinition definition, List<Row> rows) {
        TablePath path = GATEWAY.create(definition.withOption("bucket.num", "1"));
        GATEWAY.write(path, rows);
        return path;
    }

    private static List<Row> rowsOf(Stream<Ticket, FlightData> get) {
        List<Row> rows = new ArrayList<>();
        try (BufferAllocator memory = new RootAllocator()) {
            get.readAll().stream()
                    .skip(1)
                    .forEach(data -> rows.addAll(Rows.of(
                            COLUMNS, ArrowMessages.readBatch(data, ArrowTypes.schema(COLUMNS), COLUMNS, memory))));
        }
        return rows;
    }

    /** It has read the schema and one batch. */
    private static Stream<Ticket, FlightData> stalled(FlightClient client, Ticket ticket) {
        Stream<Ticket, FlightData> get = client.get(ticket);
        get.read(2);
        eventually().until(() -> get.received.size() == 2);
        return get;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void stalledReadsMakeWayAndLaterGoOnWhereTheyStopped(boolean keyed) throws Exception {
        FlightPort.Rooms rooms = FlightPort.Rooms.standard();
        FlightClient client = start(rooms);
        TablePath path = table(keyed ? TestTables.KEYED : TestTables.LOG, ROWS);
        Ticket ticket = client.plan(path).get(0);
        List<Stream<Ticket, FlightData>> stalled =
                IntStream.range(0, 5).mapToObj(i -> stalled(client, ticket)).toList();

        Rows.assertSameRows(rowsOf(client.get(ticket)), ROWS);
        assertThat(rooms.unread().takenBytes()).isBetween(5L << 16, 40L << 20);

        GATEWAY.write(path, List.of(Row.of(0L, "later"), Row.of(4999L, "later")));
        stalled.forEach(get -> Rows.assertSameRows(rowsOf(get), ROWS));
        eventually().until(() -> rooms.unread().takenPlaces() == 0);
    }

    @Test
    void aConnectionThatOpensManyEndpointsHoldsMemoryForFewAndKeepsNoOtherWaiting() throws Exception {
        FlightPort.Rooms rooms = FlightPort.Rooms.standard();
        FlightClient client = start(rooms);
        List<Row> rows = ROWS.subList(0, 500);
        Ticket ticket = client.plan(table(TestTables.LOG, rows)).get(0);
        List<Stream<Ticket, FlightData>> all = new ArrayList<>();
        for (int i = 0; i < 3 * FlightGate.DOWNLOADS; i++) {
            // As clients do, which keeps the reads in order.
            Stream<Ticket, FlightData> get = client.get(ticket);
            get.read(1);
            eventually().pollDelay(Duration.ZERO).until(() -> !get.received.isEmpty());
            all.add(get);
        }

        assertThat(rowsOf(connect().get(ticket))).hasSameSizeAs(rows);
        assertThat(rooms.unread().takenBytes()).isLessThan((FlightGate.DOWNLOADS + 1) * 550_000L);
        all.forEach(get -> assertThat(rowsOf(get)).hasSameSizeAs(rows));
    }

    @Test
    void aStalledReadIsResetOnceOthersNeedItsMemory() throws Exception {
        Room unread = new Room(100_000, 10, Duration.ZERO);
        FlightClient client =
                start(new FlightPort.Rooms(unread, FlightPort.Rooms.standard().unwritten()));
        Ticket ticket = client.plan(table(TestTables.LOG, ROWS)).get(0);
        Stream<Ticket, FlightData> first = stalled(client, ticket);
        Stream<Ticket, FlightData> second = stalled(client, ticket);

        assertThat(unread.takenPlaces()).isEqualTo(1);
        assertThat(rowsOf(second)).hasSameSizeAs(ROWS);
        assertRefused(ErrorCode.UNAVAILABLE, "RST_STREAM", first::readAll);
        assertThat(first.received).as("What the node had queued is dropped.").hasSize(2);
    }

    @Test
    void stalledWritesHoldNearlyNothingAndLaterGoOn() throws Exception {
        FlightPort.Rooms rooms = FlightPort.Rooms.standard();
        FlightClient client = start(rooms);
        TablePath path = GATEWAY.create(TestTables.KEYED);
        List<Stream<FlightData, PutResult>> stalled = new ArrayList<>();
        for (int i = 0; i < 12; i++) {
            stalled.add(client.put(path));
            stalled.get(i).send(batch(rows(0, 300, "x".repeat(1000))));
        }

        Stream<FlightData, PutResult> last = client.put(path);
        last.send(batch(rows(1000, 1001, "served")));
        assertThat(commit(last)).isEqualTo("{\"rows\":1}");
        eventually().until(() -> rooms.unwritten().takenBytes() == 0);
        assertThat(GATEWAY.read(path)).hasSize(1);

        stalled.get(0).send(batch(rows(0, 300, "last")));
        assertThat(commit(stalled.get(0))).isEqualTo("{\"rows\":600}");
        stalled.forEach(Stream::cancel);
        eventually().until(() -> rooms.unwritten().takenPlaces() == 0);
        assertThat(GATEWAY.read(path)).hasSize(301).containsAll(rows(0, 300, "last"));
    }

    @Test
    void aStalledWriteLosesItsPlaceWhenThereIsNoOther() throws Exception {
        Room unwritten = new Room(64 << 20, 1, Duration.ZERO);
        FlightClient client =
                start(new FlightPort.Rooms(FlightPort.Rooms.standard().unread(), unwritten));
        TablePath path = GATEWAY.create(TestTables.LOG);
        Stream<FlightData, PutResult> stalled = client.put(path);
        stalled.send(batch(rows(0, 1, "stalled")));
        eventually().until(() -> unwritten.takenBytes() > 0 && unwritten.takenBytes() < 1000);

        eventually().ignoreExceptions().until(() -> commit(client.put(path)).equals("{\"rows\":0}"));
        assertRefused(ErrorCode.UNAVAILABLE, "Nothing was written", stalled::readAll);
        assertThat(GATEWAY.read(path)).isEmpty();
    }

    @Test
    void rowsOfTheLargestSizeGoInAndComeOutInManyCallsAtOnce() throws Exception {
        FlightClient client = start(FlightPort.Rooms.standard());
        TablePath path = GATEWAY.create(TestTables.LOG);
        List<Row> largest = rows(0, 1, "x".repeat(Limits.MAX_ROW_BYTES - 64));
        FlightData message = batch(largest);
        List<Stream<FlightData, PutResult>> puts =
                IntStream.range(0, 6).mapToObj(i -> client.put(path)).toList();
        puts.forEach(put -> put.send(message));
        puts.forEach(put -> assertThat(commit(put)).isEqualTo("{\"rows\":1}"));

        List<Row> read = client.plan(path).stream().map(client::get).toList().stream()
                .flatMap(get -> rowsOf(get).stream())
                .toList();
        assertThat(read.size()).isEqualTo(6);
        assertThat(read.stream().allMatch(largest.get(0)::equals)).isTrue();
    }
}
