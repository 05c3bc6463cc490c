package io.firth.client;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.arrow.ArrowTypes;
import io.firth.client.rpc.Cluster;
import io.firth.spec.TableSpec;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One table, with the columns that it had when the handle was made. Thread-safe. */
public final class Table {
    private final Cluster cluster;
    private final TableSpec spec;

    Table(Cluster cluster, TableSpec spec) {
        this.cluster = cluster;
        this.spec = spec;
    }

    /** Its name when the handle was made. A view's end in three for its bookkeeping. */
    public TablePath path() {
        return spec.path();
    }

    /** Its columns, partition columns and options when the handle was made. */
    public TableDefinition definition() {
        return spec.definition();
    }

    /** The schema for the Arrow batches that writers take. */
    public org.apache.arrow.vector.types.pojo.Schema arrowSchema() {
        return ArrowTypes.schema(spec.schema().columns());
    }

    /** For a log table. */
    public AppendWriter newAppendWriter() {
        return new AppendWriter(cluster, log());
    }

    /** For a log table. */
    public Producer newProducer(ProducerLimits limits) {
        return new Producer(cluster, log(), limits);
    }

    /** For a keyed table. */
    public UpsertWriter newUpsertWriter() {
        return new UpsertWriter(cluster, keyed("Use an append writer."), spec.allColumns());
    }

    /** For partial updates: its rows have only these columns, the primary key among them, and the others keep their values. */
    public UpsertWriter newUpsertWriter(String... columns) {
        return new UpsertWriter(cluster, keyed("Use an append writer."), spec.resolve("The writer", List.of(columns)));
    }

    /** For a keyed table. The columns are its partition columns and its bucket key, and any key columns that follow that. */
    public PrefixLookup newPrefixLookup(String... columns) {
        return new PrefixLookup(cluster, keyed("Scan it instead."), spec.resolve("The prefix", List.of(columns)));
    }

    /** The table with objects for rows. Fails, naming the field, if the class does not fit. */
    public <T> TypedTable<T> as(Class<T> type) {
        return new TypedTable<>(cluster, this, spec, type);
    }

    /** A log table's rows, or a keyed table's changelog, from the earliest that is kept. */
    public LogScan scanLog() {
        return new LogScan(cluster, spec);
    }

    /** For a keyed table. */
    public KeyLookup newLookup() {
        return new KeyLookup(cluster, keyed("Scan it instead."));
    }

    /** For a keyed table: one attempt at reading keys and writing what follows from them. */
    public ConditionalWrite newConditionalWrite() {
        return new ConditionalWrite(cluster, keyed("Use an append writer."), null);
    }

    /**
     * Runs {@code work} on a conditional write and commits that. If it loses a race it is run again, while the table's other writers wait,
     * so it should be quick, and have no other effect. Returns what the run that committed returned.
     */
    @CanIgnoreReturnValue
    public <T extends @Nullable Object> T readModifyWrite(Function<ConditionalWrite, T> work) {
        return ConditionalWrite.untilCommitted(cluster, keyed("Use an append writer."), work);
    }

    private TableSpec log() {
        if (spec.keyed()) {
            throw UNSUPPORTED.error("%s has a primary.key. Use an upsert writer.", spec);
        }
        return spec;
    }

    private TableSpec keyed(String advice) {
        if (!spec.keyed()) {
            throw UNSUPPORTED.error("%s has no primary.key. %s", spec, advice);
        }
        return spec;
    }
}
