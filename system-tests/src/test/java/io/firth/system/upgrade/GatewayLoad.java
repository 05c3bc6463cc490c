package io.firth.system.upgrade;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;

/** Writes numbered rows over REST, to each server in turn as a load balancer would. It sends each twice, under one idempotency key. */
final class GatewayLoad implements AutoCloseable {
    static final String TABLE = "posted";

    private final HttpClient http =
            HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
    private final Iterator<ServerProcess> servers;
    private final CompletableFuture<Void> writer;
    private volatile long rows;
    private volatile boolean running = true;

    GatewayLoad(List<ServerProcess> all) {
        servers = Iterables.cycle(all).iterator();
        postToAny(
                "/tables",
                "",
                "{\"name\": \"%s\", \"columns\": [{\"name\": \"id\", \"type\": \"BIGINT\"}]}".formatted(TABLE));
        writer = CompletableFuture.runAsync(
                () -> {
                    for (long id = 0; running; rows = ++id) {
                        for (int copy = 0; copy < 2; copy++) {
                            postToAny("/tables/default/" + TABLE + "/rows", "row-" + id, "{\"id\": " + id + "}");
                        }
                        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(200));
                    }
                },
                task -> new Thread(task).start());
    }

    private void postToAny(String path, String key, String body) {
        await().atMost(Child.PATIENCE).pollDelay(Duration.ZERO).until(() -> {
            try {
                return post(servers.next(), path, key, body);
            } catch (IOException down) {
                return false;
            }
        });
    }

    /** False if the server asks for another try. */
    private boolean post(ServerProcess server, String path, String key, String body)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(
                        URI.create("http://127.0.0.1:%d/v1%s".formatted(server.port() + 2, path)))
                .POST(HttpRequest.BodyPublishers.ofString(body));
        HttpResponse<String> reply = http.send(
                (key.isEmpty() ? request : request.header("Idempotency-Key", key)).build(),
                HttpResponse.BodyHandlers.ofString());
        assertThat(reply.statusCode()).as(reply.body()).isIn(200, 201, 503);
        return reply.statusCode() != 503;
    }

    /** Once it has written more, and this server has itself answered a repeated write and a Flight read. */
    void awaitServedBy(ServerProcess server) {
        long wanted = rows + 3;
        await().atMost(Child.PATIENCE).until(() -> writer.isDone() || rows >= wanted);
        writer.getNow(null);
        await().atMost(Child.PATIENCE)
                .until(() -> post(server, "/tables/default/" + TABLE + "/rows", "row-0", "{\"id\": 0}"));
        assertThat(bytesOverFlight(server)).isGreaterThanOrEqualTo(wanted * Long.BYTES);
    }

    private static long bytesOverFlight(ServerProcess server) {
        ManagedChannel channel = NettyChannelBuilder.forAddress("127.0.0.1", server.port() + 3)
                .usePlaintext()
                .build();
        try {
            FlightServiceGrpc.FlightServiceBlockingStub flight = FlightServiceGrpc.newBlockingStub(channel);
            return flight
                    .getFlightInfo(Flight.FlightDescriptor.newBuilder()
                            .setType(Flight.FlightDescriptor.DescriptorType.PATH)
                            .addAllPath(List.of("default", TABLE))
                            .build())
                    .getEndpointList()
                    .stream()
                    .flatMap(endpoint -> Streams.stream(flight.doGet(endpoint.getTicket())))
                    .mapToLong(batch -> batch.getDataBody().size())
                    .sum();
        } finally {
            channel.shutdownNow();
        }
    }

    /** Returns how many rows it wrote. */
    long finish() {
        running = false;
        writer.join();
        return rows;
    }

    @Override
    public void close() {
        running = false;
    }
}
