package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkOptions;
import io.firth.spec.TableSpec;
import java.util.Optional;
import java.util.SortedMap;
import java.util.function.Function;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.write.DeltaWrite;
import org.apache.spark.sql.connector.write.DeltaWriteBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsDynamicOverwrite;
import org.apache.spark.sql.connector.write.SupportsOverwriteV2;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.internal.connector.SupportsStreamingUpdateAsAppend;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Plans appends, overwrites and row-level writes, for batch jobs and streams. */
public final class TableWriteBuilder
        implements DeltaWriteBuilder, SupportsOverwriteV2, SupportsDynamicOverwrite, SupportsStreamingUpdateAsAppend {
    private final Endpoint endpoint;
    private final TableSpec table;
    private final Table stored;
    private final CaseInsensitiveStringMap given;
    private final LogicalWriteInfo info;
    private final WriteTarget target;
    private final Function<WriteSpec, StreamingWrite> sinks;
    private Overwrite planned = Overwrite.NOTHING;

    /** {@code stored} reads the table. {@code given} are those of the options that are for the write. */
    public TableWriteBuilder(
            Endpoint endpoint,
            TableSpec table,
            Table stored,
            LogicalWriteInfo info,
            CaseInsensitiveStringMap given,
            WriteTarget target,
            Function<WriteSpec, StreamingWrite> sinks) {
        this.endpoint = endpoint;
        this.table = table;
        this.info = info;
        this.stored = stored;
        this.given = given;
        this.target = target;
        this.sinks = sinks;
    }

    @Override
    public WriteBuilder overwrite(Predicate[] predicates) {
        planned = Overwrite.where(table, predicates);
        return this;
    }

    @Override
    public WriteBuilder overwriteDynamicPartitions() {
        planned = Overwrite.dynamic(table);
        return this;
    }

    @Override
    public DeltaWrite build() {
        SortedMap<String, String> options = SparkOptions.ofOperation(SparkOptions.WRITE, given, endpoint);
        check(options);
        if (SparkOptions.REPLACE_WHERE.find(options).isPresent()) {
            planned = Overwrite.ROWS;
        }
        Overwrite ofBatch = SparkOptions.OVERWRITE_MODE
                .find(options)
                .or(this::unappliedSetting)
                .map(mode -> planned.in(mode, table))
                .orElse(planned);
        TableWrite write = new TableWrite(spec(options, ofBatch), target != WriteTarget.FORMAT, () -> sink(options));
        if (write.shufflesKeys()) {
            InputOrder.install();
        }
        return write;
    }

    private void check(SortedMap<String, String> options) {
        boolean idempotent = SparkOptions.TXN_APP.find(options).isPresent();
        if (idempotent != SparkOptions.TXN_VERSION.find(options).isPresent()) {
            throw INVALID_OPTION.error("Give both txnAppId and txnVersion, or neither.");
        }
        if (SparkOptions.hasTimeTravel(info.options())) {
            throw INVALID_OPTION.error(
                    "timestampAsOf and versionAsOf are for reads. A write changes %s as it is now.", table);
        }
        if (SparkOptions.REPLACE_WHERE.find(options).isPresent()
                && (target == WriteTarget.REPLACEMENT || !planned.equals(Overwrite.EVERYTHING))) {
            throw INVALID_OPTION.error(
                    "replaceWhere is for the save mode overwrite, with no other condition, and without overwriteSchema. It replaces some rows of %s.",
                    table);
        }
        if (SparkOptions.OVERWRITE_SCHEMA.get(options)
                && target != WriteTarget.REPLACEMENT
                && !SaveAsTable.isRunning()) {
            throw INVALID_OPTION.error(
                    "overwriteSchema is for saveAsTable. You can also replace %s with writeTo(...).createOrReplace().",
                    table);
        }
        if (target == WriteTarget.REPLACEMENT && (idempotent || isDynamic(options))) {
            throw INVALID_OPTION.error(
                    "Replacing %s makes a new table, which has none of the old one's partitions or txnVersions. For txnAppId or a dynamic partitionOverwriteMode, overwrite its rows instead.",
                    table);
        }
    }

    private static boolean isDynamic(SortedMap<String, String> options) {
        return SparkOptions.OVERWRITE_MODE.find(options).equals(Optional.of(SparkOptions.OverwriteMode.DYNAMIC));
    }

    private Optional<SparkOptions.OverwriteMode> unappliedSetting() {
        return Optional.of(SQLConf.get().getConfString("spark.sql.sources.partitionOverwriteMode"))
                .map(SparkOptions.OVERWRITE_MODE::parse)
                .filter(mode -> mode == SparkOptions.OverwriteMode.DYNAMIC
                        && target.passesOverSetting()
                        && !planned.byCondition());
    }

    /** The output mode {@code complete} replaces every row, whatever the session's setting for batch overwrites. */
    private StreamingWrite sink(SortedMap<String, String> options) {
        if (isDynamic(options) || planned.byCondition()) {
            throw INVALID_OPTION.error(
                    "A dynamic partitionOverwriteMode and replaceWhere are for batch writes. In a stream, write to %s with foreachBatch.",
                    table);
        }
        return sinks.apply(spec(options, planned));
    }

    private WriteSpec spec(SortedMap<String, String> options, Overwrite overwrite) {
        return new WriteSpec(
                endpoint,
                table,
                stored,
                target,
                info,
                options,
                overwrite.matching(),
                overwrite.written(),
                overwrite.equals(Overwrite.ROWS));
    }
}
