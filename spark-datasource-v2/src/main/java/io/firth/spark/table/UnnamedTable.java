package io.firth.spark.table;

import io.firth.lake.plan.ScanRequest;
import io.firth.proto.Change;
import io.firth.proto.InstallTable;
import io.firth.proto.TableId;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.write.Replacements;
import io.firth.spark.write.WriteTarget;
import io.firth.spec.TableSpec;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** A table that gets its name only once the query that fills it has succeeded. */
final class UnnamedTable extends WritableTable implements StagedTable {
    private final boolean replaces;

    UnnamedTable(Endpoint endpoint, TableSpec table, boolean replaces) {
        super(endpoint, ScanRequest.everything(table), replaces ? WriteTarget.REPLACEMENT : WriteTarget.CATALOG);
        this.replaces = replaces;
    }

    @Override
    public void commitStagedChanges() {
        endpoint.cluster()
                .change(Change.newBuilder()
                        .setInstallTable(InstallTable.newBuilder()
                                .setTableId(table.id())
                                .setReplace(replaces)
                                .setTurn(Replacements.turnOf(table))));
        Replacements.end(table);
    }

    /** Spark also calls this when the answer to the installation was lost, so it must not drop a table that has its name. */
    @Override
    public void abortStagedChanges() {
        Replacements.end(table);
        endpoint.cluster()
                .changeIfReachable(Change.newBuilder()
                        .setAbandonTable(TableId.newBuilder().setId(table.id()))
                        .build());
    }

    /** In Spark 4.3 two of this class's interfaces have a default for it. */
    @Override
    public CustomTaskMetric[] reportDriverMetrics() {
        return new CustomTaskMetric[0];
    }
}
