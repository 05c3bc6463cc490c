package io.firth.connect.source;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.relational.RelationalChangeRecordEmitter;
import io.firth.FirthException;
import io.firth.client.write.StagedCommit;
import io.firth.connect.job.Assignment;
import io.firth.proto.ConnectorProgress;
import io.firth.proto.ConnectorState;
import io.firth.proto.UpstreamTable;
import io.firth.spec.DatabaseUrl;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Takes the engine's records, and commits their rows together with the source's position. It does so only where the engine can resume
 * exactly: after the whole copy, and between transactions.
 */
final class Capture {
    private static final Pattern CHANGES_ROWS = Pattern.compile(
            "(?is).*?\\b(DROP\\s+TABLE|RENAME\\s+TABLE|RENAME\\s+(?!COLUMN|INDEX|KEY)"
                    + "|(DROP|TRUNCATE|EXCHANGE)\\s+PARTITION|OR\\s+REPLACE\\s+TABLE|ADD\\b.*\\b(DEFAULT\\s++(?!NULL)|NOT\\s+NULL)).*");
    private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

    private final Assignment assignment;
    private final SourcePosition position;
    private final boolean endsTransactions;
    private final DatabaseUrl.Kind kind;
    private final Runnable copyAgain;
    private final OmittedValues omitted = new OmittedValues();
    private final Map<List<String>, Mirror> mirrors = new LinkedHashMap<>();
    private StagedCommit commit;
    private volatile boolean copying;

    /** Empty while a batch is being handled. */
    private volatile OptionalLong waitingSince = OptionalLong.of(System.nanoTime());

    /** MySQL's offset at a transaction's end is that of its start, with a count. After a start from one, heartbeats lack the count. */
    private boolean rereading;

    private boolean inTransaction;
    private long rows;
    private long reached;
    private long reportedAt = System.nanoTime() - Assignment.REPORTS.toNanos();

    Capture(Assignment assignment, SourcePosition position, Source source, DatabaseUrl.Kind kind, Runnable copyAgain) {
        this.assignment = assignment;
        this.position = position;
        this.kind = kind;
        this.copyAgain = copyAgain;
        commit = new StagedCommit(assignment.cluster());
        endsTransactions = source.endsTransactions();
        copying = position.offset().isEmpty();
        rereading = kind == DatabaseUrl.Kind.MYSQL
                && position.offset()
                        .filter(offset -> offset.toStringUtf8().contains("\"transaction_id\":\""))
                        .isPresent();
        MirrorTables targets = new MirrorTables(assignment.cluster(), assignment.meta());
        for (UpstreamTable table : position.tables()) {
            Mirror mirror = new Mirror(targets, table, omitted);
            mirrors.put(List.of(table.getSchema(), table.getName()), mirror);
            if (copying && targets.isMirrored(table)) {
                mirror.clear(commit);
            }
        }
    }

    void handleBatch(
            List<ChangeEvent<SourceRecord, SourceRecord>> events,
            DebeziumEngine.RecordCommitter<ChangeEvent<SourceRecord, SourceRecord>> committer)
            throws InterruptedException {
        List<SourceRecord> records = Lists.transform(events, ChangeEvent::value);
        waitingSince = OptionalLong.empty();
        int last = lastBoundary(records);
        try {
            for (int i = 0; i < records.size(); i++) {
                take(records.get(i));
                if ((i == last || (copying && isBoundary(records.get(i)))) && commit(records.get(i))) {
                    // The source may now forget what came before.
                    committer.markProcessed(events.get(i));
                    committer.markBatchFinished();
                }
            }
            commit.flush();
        } catch (IOException e) {
            commit.close();
            throw FirthException.of(e);
        } catch (RuntimeException e) {
            commit.close();
            throw e;
        }
        waitingSince = OptionalLong.of(System.nanoTime());
    }

    /** The reader of MySQL's log ends without a word when its connection is closed. For any thread. */
    void checkAlive() {
        if (kind == DatabaseUrl.Kind.MYSQL
                && !copying
                && waitingSince.stream().anyMatch(since -> System.nanoTime() - since > LONGEST_SILENCE.toNanos())) {
            throw UNAVAILABLE.error("The database has sent no heartbeat for a minute.");
        }
    }

    private int lastBoundary(List<SourceRecord> records) {
        boolean before = inTransaction;
        int last = -1;
        for (int i = 0; i < records.size(); i++) {
            followTransactions(records.get(i));
            last = isBoundary(records.get(i)) ? i : last;
        }
        inTransaction = before;
        return last;
    }

    private void followTransactions(SourceRecord record) {
        text(record.value(), "status").ifPresent(status -> inTransaction = status.equals("BEGIN"));
    }

    private boolean isBoundary(SourceRecord record) {
        Map<String, ?> offset = record.sourceOffset();
        boolean inCopy = Stream.of("snapshot", "initsync").anyMatch(offset::containsKey)
                && !Boolean.TRUE.equals(offset.get("snapshot_completed"));
        Optional<String> operation = text(record.value(), "op");
        boolean betweenRows = operation.isEmpty()
                ? text(record.value(), "ddl").isEmpty()
                : !endsTransactions && !operation.get().equals("r");
        return !inCopy && !inTransaction && betweenRows;
    }

    private static Optional<Object> field(@Nullable Object struct, String name) {
        return struct instanceof Struct found && found.schema().field(name) != null
                ? Optional.ofNullable(found.get(name))
                : Optional.empty();
    }

    private static Optional<String> text(@Nullable Object struct, String name) {
        return field(struct, name).map(Object::toString);
    }

    private void take(SourceRecord record) throws IOException {
        followTransactions(record);
        rereading &= text(record.value(), "status").isEmpty();
        Object origin = field(record.value(), "source").orElse(null);
        String schema = text(origin, "schema").or(() -> text(origin, "db")).orElse("");
        String tables =
                text(origin, "table").or(() -> text(origin, "collection")).orElse("");
        Optional<String> operation = text(record.value(), "op");
        Mirror mirror = mirrors.get(List.of(schema, tables));
        if (operation.isPresent() && !tables.isEmpty()) {
            change(
                    requireNonNull(
                            mirror, () -> "A record is of " + schema + "." + tables + ", which is not mirrored."),
                    operation.get(),
                    record);
            rows++;
            reached = (Long) field(origin, "ts_ms").orElse(0L);
        } else if (!copying
                && text(record.value(), "ddl")
                        .filter(CHANGES_ROWS.asMatchPredicate())
                        .isPresent()
                && Splitter.on(',')
                        .splitToStream(tables)
                        .anyMatch(table -> mirrors.containsKey(List.of(schema, table)))) {
            copyAgain.run();
            throw IN_USE.error("The tables have to be copied again.");
        }
    }

    private void change(Mirror mirror, String operation, SourceRecord record) throws IOException {
        Struct value = (Struct) record.value();
        if (operation.equals("t")) {
            mirror.clear(commit);
        } else if (kind == DatabaseUrl.Kind.MONGODB) {
            String id = ((Struct) record.key()).getString("id");
            Struct key = new Struct(MongoSource.KEY).put("_id", id);
            // An update has no document if that has been deleted since.
            if (value.get("after") == null) {
                mirror.delete(commit, key, MongoSource.ROW);
            } else {
                mirror.upsert(
                        commit,
                        key,
                        new Struct(MongoSource.ROW).put("_id", id).put("document", value.get("after")),
                        Optional.empty());
            }
        } else if (operation.equals("d")) {
            mirror.delete(
                    commit, (Struct) record.key(), value.schema().field("after").schema());
        } else {
            Header moved = record.headers().lastWithName(RelationalChangeRecordEmitter.PK_UPDATE_OLDKEY_FIELD);
            Optional<Struct> earlierKey = Optional.of((Struct) (moved == null ? record.key() : moved.value()));
            mirror.upsert(
                    commit,
                    (Struct) record.key(),
                    value.getStruct("after"),
                    earlierKey.filter(key -> kind == DatabaseUrl.Kind.POSTGRESQL && !operation.equals("r")));
        }
    }

    /** Returns false if there was too little to say. */
    private boolean commit(SourceRecord boundary) throws IOException {
        if (rows == 0 && !copying && System.nanoTime() - reportedAt < Assignment.REPORTS.toNanos()) {
            return false;
        }
        Engine.checkSound();
        if (copying) {
            // An empty table has had no record.
            mirrors.values().forEach(mirror -> {
                if (kind == DatabaseUrl.Kind.MONGODB) {
                    mirror.fit(MongoSource.KEY, MongoSource.ROW);
                } else {
                    EngineSchemas.fit(mirror);
                }
            });
        }
        Map<String, ByteString> moved = rereading ? Map.of() : position.changesUpTo(boundary.sourceOffset());
        if (commit.hasChanges() || !moved.isEmpty()) {
            assignment.commit(commit, moved);
            commit = new StagedCommit(assignment.cluster());
        }
        assignment.report(ConnectorProgress.newBuilder()
                .setPhase(ConnectorState.Phase.RUNNING)
                .setRows(rows)
                .setReached(reached)
                .setCaughtUp(rows == 0 || reached == 0 || copying));
        omitted.forget();
        copying = false;
        rows = 0;
        reportedAt = System.nanoTime();
        return true;
    }
}
