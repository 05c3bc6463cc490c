package io.firth.kafka.wire;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.net.HostAndPort;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.Room;
import io.firth.server.Listeners;
import io.firth.server.Server;
import io.firth.server.security.Security;
import io.firth.wire.Threads;
import io.grpc.netty.shaded.io.netty.bootstrap.ServerBootstrap;
import io.grpc.netty.shaded.io.netty.buffer.PooledByteBufAllocator;
import io.grpc.netty.shaded.io.netty.channel.ChannelInitializer;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.socket.SocketChannel;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioServerSocketChannel;
import io.grpc.netty.shaded.io.netty.handler.ssl.SslHandler;
import io.micrometer.core.instrument.Gauge;
import java.io.Closeable;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;

/** A node's Kafka ports, one for each of its listeners, with the TLS of its other ports. */
public final class KafkaPort implements Closeable {
    public static final int DISTANCE = 4;
    static final int MAX_CONNECTIONS = 10_000;
    private static final Duration GRACE = Duration.ofSeconds(20);

    private final EventLoopGroup network = new NioEventLoopGroup(2, Threads.named("kafka-network"));
    private final AtomicInteger connections = new AtomicInteger();
    private final Room room = new Room(64 << 20, 4 * MAX_CONNECTIONS, GRACE);
    private final Dispatcher dispatcher;
    private final Server server;
    private final Optional<SSLContext> tls;

    public KafkaPort(Backend backend, Supplier<KafkaApis> apis) {
        server = backend.server();
        tls = server.security().tls().map(Security.Tls::forClients);
        dispatcher = new Dispatcher(backend, apis);
        Gauge.builder("firth.kafka.connections", connections::get)
                .description("Connections to the Kafka port")
                .register(server.metrics());
        Gauge.builder("firth.kafka.buffered.bytes", room::takenBytes)
                .description("Memory that Kafka's requests and responses hold")
                .register(server.metrics());
        try {
            server.sockets().forEach(this::listen);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private void listen(String listener, InetSocketAddress main) {
        if (main.getPort() == 0) {
            return;
        }
        if (main.getPort() + DISTANCE > 65_535) {
            throw INVALID_ARGUMENT.error("A server needs the ports after %d too. Choose a lower one.", main.getPort());
        }
        Listeners.checkFree(HostAndPort.fromParts(main.getHostString(), main.getPort() + DISTANCE));
        Future<?> unused = new ServerBootstrap()
                .group(network)
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.ALLOCATOR, PooledByteBufAllocator.DEFAULT)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<SocketChannel>() {
                    @Override
                    protected void initChannel(SocketChannel channel) {
                        accept(channel, listener);
                    }
                })
                .bind(main.getAddress(), main.getPort() + DISTANCE)
                .syncUninterruptibly();
    }

    private void accept(SocketChannel channel, String listener) {
        Future<?> unused = channel.closeFuture().addListener(closed -> connections.decrementAndGet());
        if (connections.incrementAndGet() > MAX_CONNECTIONS) {
            unused = channel.close();
            return;
        }
        Optional<SSLEngine> engine = tls.map(SSLContext::createSSLEngine);
        engine.ifPresent(secured -> {
            secured.setUseClientMode(false);
            secured.setWantClientAuth(true);
            channel.pipeline().addLast(new SslHandler(secured));
        });
        channel.pipeline()
                .addLast(new Conversation(
                        new KafkaClient(
                                server,
                                engine,
                                listener,
                                channel.remoteAddress().getAddress().getHostAddress()),
                        dispatcher,
                        room));
    }

    @Override
    public void close() {
        Future<?> unused = network.shutdownGracefully(0, 10, TimeUnit.SECONDS).awaitUninterruptibly();
        dispatcher.close();
    }
}
