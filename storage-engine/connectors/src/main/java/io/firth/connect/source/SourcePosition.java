package io.firth.connect.source;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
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

/** What a source resumes from: the engine's offset, the statements by which it knows the tables, and the tables that it has copied. Thread-safe. */
final class SourcePosition {
    private static final Framing FRAME = new Framing("FSRC", 1);
    private static final String OFFSET = "offset";
    private static final String HISTORY = "history";
    private static final String TABLES = "tables";

    /** Merged into a position, it leaves none. */
    static final Map<String, ByteString> ERASED =
            Map.of(OFFSET, ByteString.EMPTY, HISTORY, ByteString.EMPTY, TABLES, ByteString.EMPTY);

    private static final ObjectMapper JSON = new ObjectMapper();

    private final Set<String> history = new LinkedHashSet<>();
    private Optional<ByteString> offset = Optional.empty();
    private UpstreamTables tables = UpstreamTables.getDefaultInstance();

    private boolean historyIsSaved = true;

    /** Empty unless it has an offset. */
    static Optional<SourcePosition> stored(Map<String, ByteString> entries) throws IOException {
        ByteString tables = entries.get(TABLES);
        ByteString offset = entries.get(OFFSET);
        if (tables == null || offset == null) {
            return Optional.empty();
        }
        SourcePosition position = new SourcePosition();
        position.load(offset, tables, entries);
        return Optional.of(position);
    }

    private synchronized void load(ByteString storedOffset, ByteString storedTables, Map<String, ByteString> entries)
            throws IOException {
        offset = Optional.of(storedOffset);
        tables = FRAME.unwrap(storedTables.toByteArray(), UpstreamTables.parser(), "The connector's position");
        ByteString compressed = entries.get(HISTORY);
        if (compressed != null) {
            try (InputStream lines = new GZIPInputStream(compressed.newInput())) {
                history.addAll(List.of(JSON.readValue(lines, String[].class)));
            }
        }
    }

    /** Whether the server has all of the log after it. Release 0.1.0 stored no origin. */
    synchronized boolean isKeptBy(Source source) throws IOException, SQLException {
        return (tables.getOrigin().isEmpty() || tables.getOrigin().equals(source.origin()))
                && source.keepsChangesAfter(offset());
    }

    synchronized Optional<ByteString> offsetJson() {
        return offset;
    }

    synchronized Map<String, ?> offset() throws IOException {
        return JSON.readValue(offset.orElseThrow().newInput(), new TypeReference<Map<String, Object>>() {});
    }

    synchronized UpstreamTables tables() {
        return tables;
    }

    synchronized List<String> history() {
        return List.copyOf(history);
    }

    /** The engine records a statement when it reads it, and so again after a restart if that was ahead of the commit. */
    synchronized void record(String statement) {
        historyIsSaved &= !history.add(statement);
    }

    synchronized void forget(String statement) {
        historyIsSaved &= !history.remove(statement);
    }

    /** Returns what has to be stored. */
    synchronized Map<String, ByteString> setTables(UpstreamTables now) {
        boolean stored = now.equals(tables) && offset.isPresent();
        tables = now;
        return stored ? Map.of() : Map.of(TABLES, ByteString.copyFrom(FRAME.wrap(now)));
    }

    /** Returns what has to be stored. */
    synchronized Map<String, ByteString> moveTo(Map<String, ?> reached, UpstreamTables now) throws IOException {
        Map<String, ByteString> changes = new HashMap<>(setTables(now));
        // Given this entry, the engine looks for a record at that address in PostgreSQL's log and skips up to it.
        // But it is where the commit ended, so such a record is of a transaction that has yet to come.
        ByteString json =
                ByteString.copyFrom(JSON.writeValueAsBytes(Maps.filterKeys(reached, key -> !key.equals("lsn_proc"))));
        offset = Optional.of(json);
        changes.put(OFFSET, json);

        if (!historyIsSaved) {
            ByteString.Output bytes = ByteString.newOutput();
            try (OutputStream compressed = new GZIPOutputStream(bytes)) {
                JSON.writeValue(compressed, history);
            }
            changes.put(HISTORY, bytes.toByteString());
            historyIsSaved = true;
        }
        return changes;
    }
}
