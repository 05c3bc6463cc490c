package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.ObjectArrays;
import com.google.common.collect.Streams;
import io.firth.batch.Limits;
import io.firth.client.Connection;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import io.firth.wire.Threads;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.LongStream;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A server with its default heap tiers, compacts and serves rows of every size. It ends if it runs out of memory. */
@Tag("integration")
class LargeRowsIT {
    private static final int LARGEST = Limits.MAX_ROW_BYTES - 100;

    private final Random random = new Random(1);

    @TempDir
    Path folder;

    private ServerProcess server;
    private Connection connection;

    @BeforeEach
    void startServer() throws IOException {
        server = new ServerProcess(folder);
        server.start(Map.of("FIRTH_CLASSPATH", Checkout.LANCE_JAR.toString()));
        connection = Connection.open(server.address());
    }

    @AfterEach
    void stopServer() throws IOException {
        connection.close();
        System.out.printf("The server's peak was %,d MB.%n", server.peakBytes() / 1_000_000);
        server.kill();
    }

    private TablePath create(String format, boolean keyed, int buckets) {
        TableDefinition table = TableDefinition.of(
                        Field.required("id", DataType.BIGINT), Field.of("value", DataType.BINARY))
                .withOption("bucket.num", String.valueOf(buckets))
                .withOption("bucket.key", "id")
                .withOption("table.datalake.enabled", "true")
                .withOption("table.datalake.format", format)
                .withOption("table.datalake.freshness", "1d");
        return connection
                .admin()
                .createTable(TestTables.freshPath(), keyed ? table.withOption("primary.key", "id") : table)
                .path();
    }

    /** The values do not compress. */
    private void write(TablePath path, LongStream ids, int bytes) {
        TestCluster.write(
                connection,
                path,
                ids.mapToObj(id -> {
                            byte[] value = new byte[bytes];
                            random.nextBytes(value);
                            return Row.of(id, value);
                        })
                        .toList());
    }

    /** Keys from all over the range, so that the files of all rounds overlap. */
    private static LongStream spread(long from, int count, int round) {
        return LongStream.range(0, count).map(i -> from + 10 * i + round);
    }

    @ParameterizedTest
    @ValueSource(strings = {"paimon", "iceberg", "delta", "lance"})
    void rowsOfEverySizeAreTieredCompactedAndRead(String format) throws Exception {
        for (boolean keyed : List.of(false, true)) {
            TablePath path = create(format, keyed, 2);
            // More rounds than a compaction waits for.
            for (int round = 0; round < 9; round++) {
                write(path, spread(0, 4, round), LARGEST);
                write(path, spread(1000, 40, round), 100_000);
                write(path, spread(10_000, 2000, round), 100);
                if (keyed && round > 0) {
                    write(path, spread(0, 1, round - 1), LARGEST);
                }
                connection.admin().tier(path);
            }

            assertLakeIsServed(path, 9 * (4 + 40 + 2000), 9L * (4L * LARGEST + 40 * 100_000 + 2000 * 100));
        }
    }

    @Test
    void aKeyedPaimonBucketOfLargeRowsIsCompacted() throws Exception {
        TablePath path = create("paimon", true, 1);
        for (int round = 0; round < 6; round++) {
            write(path, spread(0, 500, round), 200_000);
            connection.admin().tier(path);
        }

        assertLakeIsServed(path, 6 * 500, 6L * 500 * 200_000);
    }

    @Test
    void fourEndpointsOfLargeRowsAreReadAtOnce() throws Exception {
        TablePath path = create("paimon", false, 4);
        for (int part = 0; part < 4; part++) {
            write(path, spread(0, 1100, part), 100_000);
        }
        connection.admin().tier(path);

        assertLakeIsServed(path, 4400, 4400L * 100_000);
    }

    /** Reads all endpoints over Flight, four at a time. */
    private void assertLakeIsServed(TablePath path, long rows, long valueBytes) throws Exception {
        ManagedChannel channel = NettyChannelBuilder.forAddress("127.0.0.1", server.port() + 3)
                .usePlaintext()
                .maxInboundMessageSize(4 * Limits.MAX_ROW_BYTES)
                .build();
        ExecutorService readers = Threads.pool("flight-reader", 4);
        try {
            FlightServiceGrpc.FlightServiceBlockingStub flight = FlightServiceGrpc.newBlockingStub(channel);
            Flight.FlightInfo plan = flight.getFlightInfo(Flight.FlightDescriptor.newBuilder()
                    .setType(Flight.FlightDescriptor.DescriptorType.PATH)
                    .addPath(path.database())
                    .addPath(path.name() + "$lake")
                    .build());
            LongAdder rowsRead = new LongAdder();
            LongAdder bytesRead = new LongAdder();
            plan.getEndpointList().stream()
                    .map(endpoint -> readers.submit(() -> Streams.stream(flight.doGet(endpoint.getTicket()))
                            .forEach(batch -> {
                                rowsRead.add(rowsOf(batch));
                                bytesRead.add(batch.getDataBody().size());
                            })))
                    .toList()
                    .forEach(Threads::join);

            assertThat(rowsRead.sum()).isEqualTo(rows);
            // The rest is ids, offsets and padding, which are most when each row is a batch.
            assertThat(bytesRead.sum()).isBetween(valueBytes, valueBytes + 64 * rows);
        } finally {
            Threads.stop(readers);
            channel.shutdownNow();
        }
    }

    private static long rowsOf(Flight.FlightData data) {
        Message message = Message.getRootAsMessage(data.getDataHeader().asReadOnlyByteBuffer());
        return message.headerType() == MessageHeader.RecordBatch
                ? ((RecordBatch) message.header(new RecordBatch())).length()
                : 0;
    }

    @Test
    void aRoundThatTheServerDidNotSurviveShowsInStatusUntilItIsRunOnPurpose() throws Exception {
        TablePath path = create("paimon", true, 1);
        long id = connection.cluster().table(path).id();
        write(path, spread(0, 500, 0), 200_000);
        for (int round = 0; round < 2; round++) {
            String before = connection.cluster().tiering(id).getRunning();
            try (Child asking = Child.firth(folder, "tier", path, "--servers", server.address())) {
                await().atMost(Child.PATIENCE)
                        .pollInterval(Duration.ofMillis(10))
                        .until(
                                () -> connection.cluster().tiering(id).getRunning(),
                                now -> !now.isEmpty() && !now.equals(before));
                server.kill();
            }
            server.start();
        }
        await().atMost(Child.PATIENCE)
                .until(() -> connection.cluster().tiering(id).getInterruptions() == 2);

        assertThat(firth("status").out()).contains("Tiering of " + path + " has failed 2 times", "firth tier " + path);
        assertThat(firth("tier", path.toString()).success()).contains("500 rows");
        assertThat(firth("status").success()).contains("The cluster is healthy.");
    }

    private Child.Result firth(String... arguments) throws Exception {
        return Child.firth(
                        folder,
                        ObjectArrays.concat(arguments, new String[] {"--servers", server.address()}, Object.class))
                .finish();
    }
}
