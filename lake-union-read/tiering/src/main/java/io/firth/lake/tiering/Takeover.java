package io.firth.lake.tiering;

import com.google.common.collect.Lists;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Change;
import io.firth.proto.ClaimTiering;
import io.firth.proto.TableMeta;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ScheduledExecutorService;

/** A job's claim on the tiering of some tables, present and future. If it is not renewed, the nodes take them back. */
public final class Takeover implements AutoCloseable {
    private static final Duration DURATION = Duration.ofSeconds(30);
    private static final Duration RENEWAL = Duration.ofSeconds(3);

    private final Cluster cluster;
    private final String owner;
    private final java.util.function.Predicate<TableMeta> wanted;
    private final ScheduledExecutorService timer = Threads.timer("takeover");

    /** Tables that another job has stay with it, until it ends. */
    public Takeover(Cluster cluster, String owner, java.util.function.Predicate<TableMeta> wanted) {
        this.cluster = cluster;
        this.owner = owner;
        this.wanted = wanted;
        renew();
        Threads.repeat(timer, RENEWAL, "Claiming tables", this::renew);
    }

    /** The wanted tables that have a lake. */
    public List<TableMeta> tables() {
        return cluster.tables("").getTablesList().stream()
                .filter(table -> !table.getLakeLocation().isEmpty() && wanted.test(table))
                .toList();
    }

    private void renew() {
        cluster.change(claim(Lists.transform(tables(), TableMeta::getId)));
    }

    private Change.Builder claim(List<Long> tableIds) {
        return Change.newBuilder()
                .setClaimTiering(ClaimTiering.newBuilder()
                        .setOwner(owner)
                        .addAllTableIds(tableIds)
                        .setDuration(DURATION.toMillis()));
    }

    @Override
    public void close() {
        Threads.stop(timer);
        cluster.changeIfReachable(claim(List.of()).build());
    }
}
