package io.firth.lake.tiering;

import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.client.rpc.Cluster;
import io.firth.client.write.StatementTurn;
import io.firth.lake.format.LakeFormat;
import io.firth.proto.Change;
import io.firth.proto.DetachTable;
import io.firth.proto.TierResult;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a table's lake to its user with every row in it, and drops the table. {@code round} runs one and waits for it. */
public record Detachment(Cluster cluster, long tableId, Configuration hadoop, Supplier<TierResult> round) {
    private static final Logger log = LoggerFactory.getLogger(Detachment.class);

    public TierResult run() throws IOException {
        TableSpec table = Round.withLake(cluster, cluster.describe(tableId));
        if (table.isView()) {
            throw UNSUPPORTED.error(
                    "%s is a materialized view, whose lake has hidden columns. Copy it into a table, and detach that.",
                    table);
        }
        checkUnused(table);
        // So that writers wait only for what comes during it.
        TierResult unused = catchUp(table);
        TierResult result;
        try (StatementTurn turn = new StatementTurn(cluster, tableId, List.of(tableId))) {
            turn.hold();
            result = round.get();
            table = cluster.spec(cluster.describe(tableId).getTable());
            cluster.changeOnce(Change.newBuilder()
                    .setDetachTable(DetachTable.newBuilder().setTableId(tableId).setTurn(turn.id())));
        }
        try {
            LakeFormat.openLakeOf(table, hadoop).release();
        } catch (IOException | RuntimeException e) {
            log.warn(
                    "The lake at {} is detached, but still has Firth's tags or settings, which keep its old snapshots: {}",
                    result.getLocation(),
                    e.getMessage());
        }
        return result;
    }

    /** Without a turn it changes nothing, and is only refused if a view or a subscription needs the table. */
    private void checkUnused(TableSpec table) {
        cluster.change(
                Change.newBuilder().setDetachTable(DetachTable.newBuilder().setTableId(table.id())));
    }

    /** A log table's rows can follow whatever other tools have written, and its user gets both. A key could be in both. */
    private TierResult catchUp(TableSpec table) throws IOException {
        if (!table.keyed()) {
            LakeClaim.renew(cluster, table.meta().getLakeLocation(), hadoop);
            LakeRepair.ownLake(cluster, table, hadoop).keepForeignWrites();
        }
        return round.get();
    }
}
