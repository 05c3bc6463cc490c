package io.firth.node.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.MessageLite;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.Connection;
import io.firth.wire.Channels;
import io.firth.wire.Credentials;
import io.firth.wire.Pem;
import io.firth.wire.Protocol;
import io.firth.wire.Threads;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.MetadataUtils;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** One user's connections to each of a node's ports. */
final class Visitor implements AutoCloseable {
    final Connection java;
    final ManagedChannel flight;

    private final int port;
    private final String authorization;
    private final Channels channels;
    private final HttpClient http;

    /** Whether a request since {@link #forgetRequests} has named the table. */
    private boolean namedOrders;

    Visitor(int port, Map<String, String> options) {
        this.port = port;
        java = Connection.open("127.0.0.1:" + port, options);
        Credentials credentials = Credentials.of(options);
        authorization = credentials.authorization().orElseThrow();
        channels = new Channels(credentials);
        channels.speak(Protocol.NEWEST, 0);
        io.grpc.Metadata login = new io.grpc.Metadata();
        login.put(Protocol.AUTHORIZATION, authorization);
        flight = NettyChannelBuilder.forAddress("127.0.0.1", port + 3, credentials.transport())
                .intercept(MetadataUtils.newAttachHeadersInterceptor(login))
                .build();
        http = HttpClient.newBuilder()
                .proxy(HttpClient.Builder.NO_PROXY)
                .version(HttpClient.Version.HTTP_1_1)
                .sslContext(trusting(options))
                .build();
    }

    private static SSLContext trusting(Map<String, String> options) {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, new TrustManager[] {Pem.trust(Credentials.AUTHORITIES, options)}, null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** On the client port, as any gRPC client would. */
    <Q extends MessageLite, R> CompletableFuture<R> call(MethodDescriptor<Q, R> method, Q request) {
        says(request);
        return channels.call("127.0.0.1:" + port, method, request, Duration.ofMinutes(2));
    }

    @CanIgnoreReturnValue
    <Q extends MessageLite, R> R ask(MethodDescriptor<Q, R> method, Q request) {
        return Threads.join(call(method, request));
    }

    /** {@code request} is a method and a path. In the body, single quotes stand for double ones. */
    CompletableFuture<HttpResponse<String>> send(String request, String body) {
        says(request + body);
        return http.sendAsync(
                HttpRequest.newBuilder(URI.create("https://127.0.0.1:" + (port + 2) + request.split(" ")[1]))
                        .header("Authorization", authorization)
                        .method(request.split(" ")[0], HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
    }

    /** Throws a refusal. */
    @CanIgnoreReturnValue
    static String bodyOf(CompletableFuture<HttpResponse<String>> sent) throws IOException {
        HttpResponse<String> response = Threads.join(sent);
        if (response.statusCode() >= 300) {
            throw refusal(response.body());
        }
        return response.body();
    }

    private static FirthException refusal(String body) throws IOException {
        JsonNode failure = new ObjectMapper().readTree(body);
        return new FirthException(
                ErrorCode.valueOf(failure.get("code").asText()),
                failure.get("message").asText(),
                null);
    }

    /** A request whose body is still to come. Java's own client hangs if it is refused then. */
    record Upload(Socket socket, BufferedReader answer) {
        private void send(String text) throws IOException {
            socket.getOutputStream().write(text.replace("\n", "\r\n").getBytes(UTF_8));
        }

        /** Reads a head, and throws a refusal. */
        private void expect(int status) throws IOException {
            boolean expected = answer.readLine().startsWith("HTTP/1.1 " + status);
            List<String> unused =
                    answer.lines().takeWhile(line -> !line.isEmpty()).toList();
            if (!expected) {
                try (socket) {
                    throw refusal(answer.readLine());
                }
            }
        }

        void finish(String body) throws IOException {
            try (socket) {
                send(Integer.toHexString(body.length()) + "\n" + body + "\n0\n\n");
                expect(200);
            }
        }
    }

    /** Returns once the server has asked for the body. */
    Upload beginUpload(String request) throws IOException {
        says(request);
        Socket socket = http.sslContext().getSocketFactory().createSocket("127.0.0.1", port + 2);
        socket.setSoTimeout(60_000);
        Upload upload = new Upload(socket, new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)));
        upload.send(request + " HTTP/1.1\nHost: 127.0.0.1\nAuthorization: " + authorization
                + "\nConnection: close\nTransfer-Encoding: chunked\nExpect: 100-continue\n\n");
        upload.expect(100);
        return upload;
    }

    void says(Object request) {
        namedOrders |= request.toString().contains("orders");
    }

    boolean hasNamedOrders() {
        return namedOrders;
    }

    void forgetRequests() {
        namedOrders = false;
    }

    @Override
    public void close() {
        flight.shutdownNow();
        channels.close();
        java.close();
    }
}
