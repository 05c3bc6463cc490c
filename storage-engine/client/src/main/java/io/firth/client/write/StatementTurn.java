package io.firth.client.write;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.read.Moment;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.Turn;
import java.time.Duration;
import java.util.Collection;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What a statement takes after it has lost a race, so that it cannot lose again: no other statement writes what it
 * reads until it has committed. It lapses within seconds if this process dies, and the commit is then checked like any
 * other. Not thread-safe.
 */
public final class StatementTurn implements AutoCloseable {
    /** Beyond the first, an attempt that holds the table only fails if its turn has lapsed. */
    public static final int MAX_HOLDING_ATTEMPTS = 3;

    /** The coordinator waits longer. */
    private static final Duration LIFETIME = Duration.ofSeconds(3);

    private final Cluster cluster;
    private final Turn turn;
    private Renewals.@Nullable Hold renewing;

    private long watchedIn;

    /** It is not asked for yet. {@code reads} has the written table too. */
    public StatementTurn(Cluster cluster, long writes, Collection<Long> reads) {
        this.cluster = cluster;
        turn = Turn.newBuilder()
                .setId(UUID.randomUUID().toString())
                .addWrites(writes)
                .addAllReads(reads)
                .build();
    }

    @CanIgnoreReturnValue
    private long take(Turn.Mode mode) {
        if (renewing == null) {
            renewing = cluster.renewals()
                    .hold(Change.newBuilder().setRenewTurn(turn.getId()).build(), LIFETIME, true);
        }
        Turn wanted = turn.toBuilder().setMode(mode).build();
        long number = 0;
        while (number == 0) {
            number = cluster.ask(CoordinatorServiceGrpc.getTakeTurnMethod(), wanted)
                    .getNumber();
        }
        return number;
    }

    /** Waits for the turn, and returns its number. From then on every other writer of the table waits. */
    @CanIgnoreReturnValue
    public long hold() {
        watchedIn = 0;
        return take(Turn.Mode.HOLD);
    }

    /**
     * Waits for the turn, and returns the moment to read at. Writers that read nothing go on, and are ordered after the
     * statement.
     */
    public Moment watch() {
        long number = take(Turn.Mode.HOLD);
        Moment moment = Moment.of(cluster, turn.getReadsList());
        watchedIn = take(Turn.Mode.WATCH) == number ? number : 0;
        return moment;
    }

    public String id() {
        return turn.getId();
    }

    /** {@code atItsMoment} says that everything was read at the moment that {@link #watch} gave. */
    public void addTo(CommitRequest.Builder commit, boolean atItsMoment) {
        commit.setTurn(turn.getId()).setWatchedIn(atItsMoment ? watchedIn : 0);
    }

    @Override
    public void close() {
        if (renewing != null) {
            renewing.close();
            cluster.changeIfReachable(
                    Change.newBuilder().setEndTurn(turn.getId()).build());
        }
    }
}
