package io.firth.server.rpc;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.batch.Limits;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.Greeting;
import io.firth.proto.GreetingServiceGrpc;
import io.firth.proto.Nothing;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.SubscriptionServiceGrpc;
import io.firth.proto.Topology;
import io.firth.server.cluster.Peers;
import io.firth.server.coordinator.LakeOperations;
import io.firth.server.host.FileEraser;
import io.firth.server.host.ReplicaSupervisor;
import io.firth.server.host.Replicas;
import io.firth.server.quota.Budgets;
import io.firth.server.security.Security;
import io.firth.wire.Protocol;
import io.firth.wire.Threads;
import io.grpc.BindableService;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerInterceptors;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import io.grpc.util.MutableHandlerRegistry;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A server's gRPC ports, and the threads behind them. */
public final class Ports implements Closeable {
    private static final int FLOW_CONTROL_BYTES = 8 << 20;

    /**
     * More than the long polls that {@link BackPressure} lets one connection have, so that no other call queues behind
     * them.
     */
    private static final int MAX_CALLS_PER_CONNECTION = 32_768;

    private static final long CATALOG_MEMORY = 32 << 20;

    /** Calls of unknown callers that may wait for their password to be checked, each with its request in a buffer. */
    private static final int MAX_LOGINS = 8;

    private final Security security;
    private final Supplier<Greeting> greeting;
    private final List<io.grpc.Server> servers = new ArrayList<>();
    private final MutableHandlerRegistry attached = new MutableHandlerRegistry();
    private List<ServerInterceptor> guards = List.of();
    private volatile @Nullable OwnStorage own;

    // Each kind of call may wait for the kinds after it, on any server, so they cannot share threads.
    private final ExecutorService catalogThreads = Threads.pool("catalog", 32);
    private final ExecutorService storageThreads = Threads.pool("rpc", 32);
    private final ExecutorService peerThreads = Threads.pool("peer", 32);
    private final ExecutorService viewThreads = Threads.pool("view", 2);
    private final ExecutorService loginThreads = Threads.pool("login", MAX_LOGINS);
    private final Semaphore logins = new Semaphore(MAX_LOGINS);

    /** A port must be bound to be known, but a lone server serves no call before it has recorded it. */
    private final CountDownLatch opened = new CountDownLatch(1);

    public Ports(Security security, Supplier<Greeting> greeting) {
        this.security = security;
        this.greeting = greeting;
    }

    /** What is behind a member's ports. */
    public record Services(
            Replicas replicas,
            ReplicaSupervisor supervisor,
            Peers peers,
            LakeOperations lakes,
            FileEraser eraser,
            long requestMemory,
            Budgets budgets,
            Clock clock,
            MeterRegistry metrics) {}

    /** For a server that is not a member yet: it answers greetings, and tells all else to come again. */
    public void greetAt(InetSocketAddress address) throws IOException {
        ServerInterceptor notYet = new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, io.grpc.Metadata headers, ServerCallHandler<Q, R> next) {
                return Replies.refuse(call, UNAVAILABLE.error("The server is still looking for its cluster."));
            }
        };
        CallAuthenticator authenticator = new CallAuthenticator(security, Topology::getDefaultInstance);
        bind(
                address,
                List.of(
                        ServerInterceptors.intercept(greeter(), authenticator),
                        ServerInterceptors.intercept(
                                new CoordinatorServiceGrpc.CoordinatorServiceImplBase() {}, notYet),
                        ServerInterceptors.intercept(new StorageServiceGrpc.StorageServiceImplBase() {}, notYet),
                        ServerInterceptors.intercept(new PeerServiceGrpc.PeerServiceImplBase() {}, notYet)));
        open();
    }

    /** Returns the ports, by listener. The main one has the empty name, and is the only one that servers may use. */
    public Map<String, Integer> serveAt(Map<String, InetSocketAddress> listeners, Services services)
            throws IOException {
        CallAuthenticator authenticator = new CallAuthenticator(security, services.peers()::topology);
        CallTimes times = new CallTimes(services.metrics());
        QuotaInterceptor quotas = new QuotaInterceptor(services.budgets());
        StorageRpc groups = new StorageRpc(services.replicas(), services.eraser(), storageThreads, services.metrics());
        own = new OwnStorage(groups, () -> security.self(services.peers()::topology));
        // The last interceptor sees a call first.
        io.grpc.ServerServiceDefinition storage = ServerInterceptors.intercept(
                groups,
                new BackPressure("storage", services.requestMemory(), services.clock(), services.metrics()),
                quotas,
                authenticator,
                new FirstProtocolCalls(),
                times);
        BackPressure catalog = new BackPressure("catalog", CATALOG_MEMORY, services.clock(), services.metrics());
        // Consumers that wait must leave room for acknowledgements and for the catalog.
        BackPressure claims = new BackPressure("claims", CATALOG_MEMORY, services.clock(), services.metrics());
        ServerInterceptor subscriptions = new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, io.grpc.Metadata headers, ServerCallHandler<Q, R> next) {
                return (call.getMethodDescriptor().equals(SubscriptionServiceGrpc.getClaimMethod()) ? claims : catalog)
                        .interceptCall(call, headers, next);
            }
        };
        guards = List.of(
                new BackPressure("messaging", services.requestMemory(), services.clock(), services.metrics()),
                quotas,
                authenticator,
                times);
        Map<String, Integer> ports = new HashMap<>();
        for (Map.Entry<String, InetSocketAddress> listener : listeners.entrySet()) {
            List<io.grpc.ServerServiceDefinition> offered = new ArrayList<>(List.of(
                    storage,
                    ServerInterceptors.intercept(
                            new SubscriptionRpc(services.replicas()), subscriptions, authenticator, times),
                    ServerInterceptors.intercept(
                            new CoordinatorRpc(
                                    services.replicas(),
                                    services.peers(),
                                    security,
                                    listener.getKey(),
                                    services.lakes(),
                                    services.eraser()),
                            catalog,
                            authenticator,
                            new FirstProtocolCalls(),
                            times)));
            if (listener.getKey().isEmpty()) {
                offered.add(ServerInterceptors.intercept(greeter(), authenticator));
                offered.add(ServerInterceptors.intercept(
                        new PeerRpc(services.replicas(), services.supervisor(), services.peers(), services.eraser()),
                        authenticator));
            }
            ports.put(listener.getKey(), bind(listener.getValue(), offered));
        }
        return ports;
    }

    /**
     * Adds a unary service to every listener, after {@link #serveAt}. It must not block, nor call a server, on the
     * thread that calls it.
     */
    public void attach(BindableService service) {
        attached.addService(ServerInterceptors.intercept(service, guards));
    }

    /** After {@link #serveAt}. */
    public OwnStorage ownStorage() {
        return requireNonNull(own);
    }

    public void open() {
        opened.countDown();
    }

    private BindableService greeter() {
        return new GreetingServiceGrpc.GreetingServiceImplBase() {
            @Override
            public void greet(Nothing request, StreamObserver<Greeting> call) {
                Replies.now(call, greeting);
            }
        };
    }

    @CanIgnoreReturnValue
    private int bind(InetSocketAddress address, List<io.grpc.ServerServiceDefinition> services) throws IOException {
        io.grpc.Server server = NettyServerBuilder.forAddress(address, security.serverCredentials())
                .directExecutor()
                .callExecutor(new io.grpc.ServerCallExecutorSupplier() {
                    @Override
                    public <Q, R> @Nullable Executor getExecutor(ServerCall<Q, R> call, io.grpc.Metadata headers) {
                        return executor(call.getMethodDescriptor(), headers);
                    }
                })
                .flowControlWindow(FLOW_CONTROL_BYTES)
                .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION)
                .maxInboundMessageSize(Limits.MAX_REQUEST_BYTES)
                .permitKeepAliveTime(5, TimeUnit.SECONDS)
                // Frees what a client holds that has stopped reading.
                .keepAliveTime(30, TimeUnit.SECONDS)
                .keepAliveTimeout(60, TimeUnit.SECONDS)
                .addStreamTracerFactory(Wire.FACTORY)
                .addServices(services)
                .fallbackHandlerRegistry(attached)
                .build()
                .start();
        servers.add(server);
        return server.getPort();
    }

    /** Null for the network's own thread, on which {@link BackPressure} can refuse a request before it has arrived. */
    private @Nullable Executor executor(MethodDescriptor<?, ?> method, io.grpc.Metadata headers) {
        if (opened.getCount() > 0) {
            return task -> threadsFor(method).execute(() -> {
                if (Uninterruptibles.awaitUninterruptibly(opened, Duration.ofMinutes(1))) {
                    task.run();
                }
            });
        }
        if (!security.identifiesAtOnce(headers.get(Protocol.AUTHORIZATION))) {
            if (logins.tryAcquire()) {
                // Its first task checks the password.
                AtomicBoolean first = new AtomicBoolean(true);
                return task -> (first.get() ? loginThreads : threadsFor(method)).execute(() -> {
                    try {
                        task.run();
                    } finally {
                        logins.release(first.getAndSet(false) ? 1 : 0);
                    }
                });
            }
            headers.put(CallAuthenticator.TOO_MANY_LOGINS, "true");
            return null;
        }
        return StorageServiceGrpc.SERVICE_NAME.equals(method.getServiceName()) ? null : threadsFor(method);
    }

    private Executor threadsFor(MethodDescriptor<?, ?> method) {
        if (method.equals(PeerServiceGrpc.getPollMethod())
                || method.equals(GreetingServiceGrpc.getGreetMethod())
                || method.equals(CoordinatorServiceGrpc.getDescribeClusterMethod())
                || method.equals(CoordinatorServiceGrpc.getStatusMethod())) {
            return viewThreads;
        }
        return PeerServiceGrpc.SERVICE_NAME.equals(method.getServiceName()) ? peerThreads : catalogThreads;
    }

    @Override
    public void close() {
        open();
        try {
            for (io.grpc.Server server : servers) {
                server.shutdownNow().awaitTermination(10, TimeUnit.SECONDS);
            }
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        }
        List.of(loginThreads, catalogThreads, storageThreads, peerThreads, viewThreads)
                .forEach(Threads::stop);
    }
}
