package io.firth.lake.tiering;

import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.TableView;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;

/** Undoes what other tools have written to a table's lake. */
public final class LakeRepair {
    private LakeRepair() {}

    /** A round then finds out whether all is well. */
    public static void undoForeignWrites(Cluster cluster, long tableId, Configuration hadoop) throws IOException {
        TableSpec table = Round.withLake(cluster, cluster.describe(tableId));
        LakeClaim.renew(cluster, table.meta().getLakeLocation(), hadoop);
        ownLake(cluster, table, hadoop).undoForeignWrites();
    }

    /** Refuses one that another table, or another history of this one, has gone on with. */
    static LakeTable ownLake(Cluster cluster, TableSpec table, Configuration hadoop) throws IOException {
        LakeTable lake = LakeFormat.openLakeOf(table, hadoop);
        Optional<LakeSnapshot> found = lake.current();
        LakeSnapshot.check(table, found, TableView.getDefaultInstance());
        found.ifPresent(current -> current.checkNotAhead(cluster, Cut.take(cluster, table.id())));
        return lake;
    }
}
