package io.firth.server.cluster;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.Greeting;
import io.firth.proto.GreetingServiceGrpc;
import io.firth.proto.Identity;
import io.firth.proto.Nothing;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.Topology;
import io.firth.wire.Channels;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How an empty folder becomes a member: by founding a cluster with its peers, or by joining one. */
public final class Enrolment {
    private static final Logger log = LoggerFactory.getLogger(Enrolment.class);
    private static final Duration FOUNDING_PATIENCE = Duration.ofMinutes(10);
    private static final Duration JOINING_PATIENCE = Duration.ofMinutes(1);
    private static final Duration DEADLINE = Duration.ofSeconds(20);
    private static final Duration PAUSE = Duration.ofMillis(200);
    private static final Duration REMINDER = Duration.ofSeconds(10);

    private final Greeting own;
    private final Channels channels;

    /** Others must be able to greet this server meanwhile. */
    public Enrolment(Greeting own, Channels channels) {
        this.own = own;
        this.channels = channels;
    }

    public static Identity alone(Greeting own) {
        Topology founding = Topologies.found(List.of(own));
        return member(own, founding).setFounding(founding).build();
    }

    private static Identity.Builder member(Greeting own, Topology topology) {
        String uid = own.getServer().getUid();
        return Identity.newBuilder()
                .setUid(uid)
                .setServerId(Topologies.withUid(topology, uid).orElseThrow().getId())
                .setTopology(topology);
    }

    public Identity join(List<String> addresses) {
        Iterator<String> next = Iterables.cycle(addresses).iterator();
        return persist(JOINING_PATIENCE, "join the cluster", () -> joinThrough(next.next()));
    }

    private Identity joinThrough(String address) {
        return member(
                        own,
                        Threads.join(
                                channels.call(address, PeerServiceGrpc.getJoinMethod(), own.getServer(), DEADLINE)))
                .build();
    }

    /** Only founds once every peer has said that it is new too. A founder that lost its disk finds members, and joins them. */
    public Identity found() {
        return persist(FOUNDING_PATIENCE, "found the cluster", this::tryToFound);
    }

    private Identity tryToFound() {
        Map<String, CompletableFuture<Greeting>> calls = Maps.toMap(
                own.getPeersList(),
                peer -> channels.call(
                        peer,
                        GreetingServiceGrpc.getGreetMethod(),
                        Nothing.getDefaultInstance(),
                        ObservedCluster.ALIVE));
        List<Greeting> founders = new ArrayList<>();
        FirthException absent = null;
        for (Map.Entry<String, CompletableFuture<Greeting>> call : calls.entrySet()) {
            try {
                Greeting peer = Threads.join(call.getValue());
                if (Topologies.withUid(peer.getFounding(), own.getServer().getUid())
                        .isPresent()) {
                    return member(own, peer.getFounding())
                            .setFounding(peer.getFounding())
                            .build();
                }
                if (peer.getIsMember()) {
                    return joinThrough(call.getKey());
                }
                founders.add(peer);
            } catch (FirthException e) {
                if (e.code() != ErrorCode.UNAVAILABLE) {
                    throw e;
                }
                absent = e;
            }
        }
        if (absent != null) {
            throw absent;
        }
        check(founders);
        Topology founding = Topologies.found(founders);
        return member(own, founding).setFounding(founding).build();
    }

    private void check(List<Greeting> founders) {
        for (Greeting founder : founders) {
            if (!Set.copyOf(founder.getPeersList()).equals(Set.copyOf(own.getPeersList()))) {
                throw INVALID_ARGUMENT.error(
                        "The founders must name the same --peers, but this one has %s and %s has %s.",
                        own.getPeersList(), founder.getServer().getAddress(), founder.getPeersList());
            }
        }
        if (founders.stream()
                .noneMatch(founder ->
                        founder.getServer().getUid().equals(own.getServer().getUid()))) {
            throw INVALID_ARGUMENT.error(
                    "--peers must name this server, %s, too.", own.getServer().getAddress());
        }
        if (founders.stream()
                        .map(founder -> founder.getServer().getAddress())
                        .distinct()
                        .count()
                < founders.size()) {
            throw INVALID_ARGUMENT.error(
                    "Two of --peers %s are one server, or advertise one address.", own.getPeersList());
        }
    }

    private Identity persist(Duration patience, String aim, Supplier<Identity> attempt) {
        long started = System.nanoTime();
        long reminded = started - REMINDER.toNanos() / 2;
        while (true) {
            try {
                return attempt.get();
            } catch (FirthException e) {
                long now = System.nanoTime();
                if (e.code() != ErrorCode.UNAVAILABLE || now - started > patience.toNanos()) {
                    throw e.code().causedBy(e, "Cannot %s: %s", aim, e.getMessage());
                }
                if (now - reminded > REMINDER.toNanos()) {
                    log.info("Waiting to {}: {}", aim, e.getMessage());
                    reminded = now;
                }
            }
            Uninterruptibles.sleepUninterruptibly(PAUSE);
            channels.reconnectNow();
        }
    }
}
