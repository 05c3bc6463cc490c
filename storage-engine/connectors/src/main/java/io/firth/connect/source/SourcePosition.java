package io.firth.connect.source;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.commit.Conditions;
import io.firth.connect.job.Assignment;
import io.firth.proto.UpstreamTable;
import io.firth.proto.UpstreamTables;
import io.firth.wire.Framing;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** What a source resumes from: the engine's offset, the statements by which it knows the tables, and those as the catalog had them. Thread-safe. */
final class SourcePosition {
    private static final Framing FRAME = new Framing("FSRC", 1);
    private static final String OFFSET = "offset";
    private static final String HISTORY = "history";
    private static final String TABLES = "tables";

    /** Merged into a position, it leaves none. */
    static final Map<String, ByteString> ERASED = Map.of(
            OFFSET,
            ByteString.EMPTY,
            HISTORY,
            ByteString.EMPTY,
            TABLES,
            ByteString.EMPTY,
            Conditions.RESTORED,
            ByteString.EMPTY);

    private static final ObjectMapper JSON = new ObjectMapper();

    private final Optional<ByteString> offset;
    private final Set<String> history = new LinkedHashSet<>();
    private final Map<String, ByteString> unsaved = new HashMap<>();
    private List<UpstreamTable> tables;
    private int savedHistory;

    /** For a copy. */
    SourcePosition(List<UpstreamTable> tables) {
        offset = Optional.empty();
        this.tables = tables;
        unsaved.put(TABLES, framed(tables));
    }

    private SourcePosition(Assignment assignment, ByteString stored) throws IOException {
        offset = assignment.position(OFFSET);
        tables = FRAME.unwrap(stored.toByteArray(), UpstreamTables.parser(), "The connector's position")
                .getTablesList();
        Optional<ByteString> compressed = assignment.position(HISTORY);
        if (compressed.isPresent()) {
            try (InputStream lines = new GZIPInputStream(compressed.get().newInput())) {
                history.addAll(List.of(JSON.readValue(lines, String[].class)));
            }
        }
        savedHistory = history.size();
        assignment.position(Conditions.RESTORED).ifPresent(mark -> unsaved.put(Conditions.RESTORED, ByteString.EMPTY));
    }

    /** Whether it is from a backup, and the source has gone on without it. */
    synchronized boolean isLeftBehindBy(Source source) throws IOException, SQLException {
        return unsaved.containsKey(Conditions.RESTORED)
                && source.hasForgottenPast(
                        JSON.readTree(offset.orElse(ByteString.EMPTY).newInput()));
    }

    /** Empty until a copy has been committed. */
    static Optional<SourcePosition> stored(Assignment assignment) throws IOException {
        Optional<ByteString> tables = assignment.position(TABLES);
        return tables.isEmpty() ? Optional.empty() : Optional.of(new SourcePosition(assignment, tables.get()));
    }

    private static ByteString framed(List<UpstreamTable> tables) {
        return ByteString.copyFrom(
                FRAME.wrap(UpstreamTables.newBuilder().addAllTables(tables).build()));
    }

    /** The one that it started with, as JSON. */
    Optional<ByteString> offset() {
        return offset;
    }

    synchronized List<UpstreamTable> tables() {
        return tables;
    }

    synchronized void setTables(List<UpstreamTable> now) {
        if (!now.equals(tables)) {
            tables = now;
            unsaved.put(TABLES, framed(now));
        }
    }

    synchronized List<String> history() {
        return List.copyOf(history);
    }

    /** The engine records a statement when it reads it, and so again after a restart if that was ahead of the commit. */
    synchronized void record(String statement) {
        history.add(statement);
    }

    /** What has to be stored with a commit. */
    synchronized Map<String, ByteString> changesUpTo(Map<String, ?> reached) throws IOException {
        Map<String, ByteString> changes = new HashMap<>(unsaved);
        unsaved.clear();
        // Given this entry, the engine looks for a record at that address in PostgreSQL's log and skips up to it. But
        // it is where the commit
        // ended, so such a record is of a transaction that has yet to come.
        changes.put(
                OFFSET,
                ByteString.copyFrom(JSON.writeValueAsBytes(Maps.filterKeys(reached, key -> !key.equals("lsn_proc")))));
        if (history.size() > savedHistory) {
            ByteString.Output bytes = ByteString.newOutput();
            try (OutputStream compressed = new GZIPOutputStream(bytes)) {
                JSON.writeValue(compressed, history);
            }
            changes.put(HISTORY, bytes.toByteString());
            savedHistory = history.size();
        }
        return changes;
    }
}
