package io.firth.connect.source;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.stream.Collectors.toMap;

import com.google.common.base.Throwables;
import com.google.common.collect.Maps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.connect.job.Assignment;
import io.firth.connect.job.Database;
import io.firth.connect.job.Job;
import io.firth.connect.job.Sql;
import io.firth.proto.ConnectorState;
import io.firth.proto.UpstreamColumn;
import io.firth.proto.UpstreamTable;
import io.firth.spec.ConnectorRules;
import io.firth.spec.DatabaseUrl;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;

/** Copies a source's tables and follows their changes. When they change in a way that the log has no rows for, it copies them again. */
public final class SourceJob implements Job {

    private static final Duration CATALOG_CHECKS = Duration.ofSeconds(5);

    /** How the engine says that the source no longer has the changes after the position. */
    private static final Pattern LOG_IS_GONE =
            Pattern.compile("(?s).*(no longer available on the server|ChangeStreamHistoryLost).*");

    private final Assignment assignment;
    private final Database database;
    private final MirrorTables mirrors;

    public SourceJob(Assignment assignment, Database database) {
        this.assignment = assignment;
        this.database = database;
        mirrors = new MirrorTables(assignment.cluster(), assignment.meta());
    }

    private Source connect() {
        return switch (database.url().kind()) {
            case POSTGRESQL -> new PostgresSource(database, new Sql(database.jdbc()));
            case MYSQL -> new MySqlSource(database, new Sql(database.jdbc()));
            case SQLSERVER -> new SqlServerSource(database);
            case MONGODB -> new MongoSource(database);
        };
    }

    private TablePatterns patterns(Source source) {
        return new TablePatterns(assignment.meta().getTablesList(), source.defaultSchema());
    }

    private List<UpstreamTable> tables(Source source) throws SQLException {
        List<UpstreamTable> tables = source.tables(patterns(source));
        if (tables.size() > ConnectorRules.MAX_TABLES) {
            throw LIMIT_EXCEEDED.error(
                    "%,d tables match, and a connector may have %,d.", tables.size(), ConnectorRules.MAX_TABLES);
        }
        for (UpstreamTable table : tables) {
            SqlSources.require(
                    table.getProblem().isEmpty(),
                    "%s %s, or leave the table out with '!%1$s'."
                            .formatted(MirrorTables.name(table), table.getProblem()));
        }
        return tables;
    }

    @Override
    public void check() throws SQLException {
        Source source = connect();
        source.checkSettings();
        List<UpstreamTable> tables = tables(source);
        TablePatterns patterns = patterns(source);
        for (String pattern : patterns.wanted()) {
            SqlSources.require(
                    tables.stream().anyMatch(table -> patterns.matches(pattern, table.getSchema(), table.getName())),
                    "No table of " + database + " that the user can see matches '" + pattern + "'.");
        }
        SqlSources.require(!tables.isEmpty(), "A connector needs a table that it does not leave out.");
        mirrors.checkFree(tables);
    }

    @Override
    public void run() throws Exception {
        Source source = connect();
        source.checkSettings();
        List<UpstreamTable> tables = tables(source);
        if (tables.isEmpty()) {
            throw UNAVAILABLE.error("None of its tables is in %s any more.", database);
        }
        mirrors.checkFree(tables);
        Optional<SourcePosition> stored = SourcePosition.stored(assignment);
        if (stored.isPresent()
                && (!followsFrom(stored.get().tables(), tables)
                        || !source.keepsChanges()
                        || stored.get().isLeftBehindBy(source)
                        || !tables.stream().allMatch(mirrors::isMirrored))) {
            stored = Optional.empty();
        }
        SourcePosition position = stored.orElseGet(() -> new SourcePosition(tables));
        position.setTables(tables);
        if (stored.isEmpty()) {
            forgetPosition();
            source.prepare(tables);
        }
        watch(
                source,
                position,
                new Capture(assignment, position, source, database.url().kind(), this::forgetPosition));
    }

    private void watch(Source source, SourcePosition position, Capture capture) throws Exception {
        CompletableFuture<Void> engine = Engine.start(Engine.settings(source, position.tables()), position, capture);
        while (true) {
            try {
                engine.get(CATALOG_CHECKS.toMillis(), TimeUnit.MILLISECONDS);
            } catch (TimeoutException running) {
                capture.checkAlive();
                source.nudge();
                List<UpstreamTable> now = tables(source);
                if (!followsFrom(position.tables(), now)) {
                    // The next start finds the same.
                    return;
                }
                position.setTables(now);
            } catch (ExecutionException e) {
                throw explained(e);
            }
        }
    }

    private Exception explained(ExecutionException failure) {
        for (Throwable cause : Throwables.getCausalChain(failure)) {
            String message = String.valueOf(cause.getMessage());
            if (LOG_IS_GONE.matcher(message).matches()) {
                forgetPosition();
                return UNAVAILABLE.causedBy(
                        failure,
                        "%s no longer has the changes that the connector lacks, so its tables are copied again.",
                        database);
            }
            if (message.startsWith("Failed to properly convert")
                    && FirthException.of(failure).code() != ErrorCode.UNAVAILABLE) {
                return INVALID_ROW.causedBy(failure, "%s", message);
            }
        }
        return failure;
    }

    private void forgetPosition() {
        assignment.save(SourcePosition.ERASED);
        assignment.report(ConnectorState.Phase.COPYING);
    }

    /** Whether the log has all that it takes to get from the one to the other. A table that has gone just stays as it was. */
    static boolean followsFrom(List<UpstreamTable> before, List<UpstreamTable> now) {
        Map<String, UpstreamTable> earlier = Maps.uniqueIndex(before, MirrorTables::name);
        return now.stream().allMatch(table -> {
            UpstreamTable old = earlier.get(MirrorTables.name(table));
            if (old == null || !old.getIdentity().equals(table.getIdentity())) {
                return false;
            }
            Map<String, String> types =
                    old.getColumnsList().stream().collect(toMap(UpstreamColumn::getName, UpstreamColumn::getType));
            List<UpstreamColumn> columns = table.getColumnsList();
            return columns.stream()
                                    .filter(column -> column.getType().equals(types.get(column.getName())))
                                    .count()
                            == types.size()
                    && columns.stream().noneMatch(column -> column.getFilled() && !types.containsKey(column.getName()));
        });
    }

    @Override
    public void cleanUp() throws SQLException {
        // The others keep nothing for a reader.
        if (database.url().kind() == DatabaseUrl.Kind.POSTGRESQL) {
            connect().cleanUp();
        }
    }
}
