package io.firth.connect.sink;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Suppliers;
import io.firth.connect.job.Assignment;
import io.firth.connect.job.Database;
import io.firth.connect.job.Job;
import io.firth.lake.follow.SinkPositions;
import io.firth.lake.format.HadoopSettings;
import io.firth.proto.ConnectorProgress;
import io.firth.proto.ConnectorState;
import io.firth.spec.DatabaseUrl;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Writes tables to another database, each on a thread and a connection of its own. */
public final class SinkJob implements Job {
    private final Assignment assignment;
    private final Database database;
    private final Supplier<org.apache.hadoop.conf.Configuration> hadoop;

    public SinkJob(Assignment assignment, Database database, Map<String, String> hadoopOptions) {
        this.assignment = assignment;
        this.database = database;
        hadoop =
                Suppliers.memoize(() -> HadoopSettings.over(new org.apache.hadoop.conf.Configuration(), hadoopOptions));
    }

    private List<TableExport> exports() throws SQLException {
        List<TableExport> exports = new ArrayList<>();
        for (String name : assignment.meta().getTablesList()) {
            TableSpec table = assignment.cluster().table(TablePath.parse(name));
            if (assignment.positionKeys().stream()
                    .anyMatch(key -> key.startsWith(table + " ") && !key.equals(SinkPositions.key(table)))) {
                throw INVALID_ARGUMENT.error(
                        "%s has been replaced, and the sink has the old one's rows. Empty the sink's table, and make the connector anew.",
                        table);
            }
            String target = table.path().name();
            exports.add(new TableExport(
                    assignment,
                    table,
                    database.url().kind() == DatabaseUrl.Kind.MONGODB
                            ? new MongoSink(database, target)
                            : new JdbcSink(database, target)));
        }
        return exports;
    }

    @Override
    public void check() throws SQLException {
        for (TableExport export : exports()) {
            export.check();
        }
    }

    @Override
    public void run() throws SQLException, InterruptedException, ExecutionException {
        List<TableExport> exports = exports();
        Consumer<ConnectorProgress.Builder> report = progress -> assignment.report(progress.setPhase(
                        exports.stream().allMatch(TableExport::isCopied)
                                ? ConnectorState.Phase.RUNNING
                                : ConnectorState.Phase.COPYING)
                .setCaughtUp(exports.stream().allMatch(TableExport::isCaughtUp))
                .setReached(
                        exports.stream().mapToLong(TableExport::reached).min().orElseThrow()));
        CompletionService<TableExport> threads = new ExecutorCompletionService<>(Threads.pool("sink", exports.size()));
        for (TableExport export : exports) {
            Future<?> unused = threads.submit(() -> {
                export.run(hadoop, report);
                return export;
            });
        }
        threads.take().get();
    }
}
