package io.firth.spark.scan;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.filter.Filters;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.Filter;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkPredicates;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.SortedMap;
import java.util.function.BiFunction;
import org.apache.spark.sql.connector.expressions.aggregate.Aggregation;
import org.apache.spark.sql.connector.expressions.aggregate.CountStar;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownAggregates;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Takes Spark's columns and predicates. Those on partition columns are applied exactly; the others only prune. */
public final class TableScanBuilder
        implements SupportsPushDownV2Filters,
                SupportsPushDownRequiredColumns,
                SupportsPushDownAggregates,
                SupportsPushDownLimit {
    private final Endpoint endpoint;
    private final TableSpec table;
    private final ScanRequest whole;
    private final SortedMap<String, String> options;
    private final BiFunction<ScanSpec, String, MicroBatchStream> streams;
    private final List<Predicate> pushed = new ArrayList<>();
    private List<String> columns;
    private Filter filter = Filters.ALL;
    private OptionalInt limit = OptionalInt.empty();
    private int counts;

    /** {@code streams} opens the scan as a stream with a checkpoint location. */
    public TableScanBuilder(
            Endpoint endpoint,
            ScanRequest whole,
            List<String> hidden,
            CaseInsensitiveStringMap options,
            BiFunction<ScanSpec, String, MicroBatchStream> streams) {
        this.endpoint = endpoint;
        this.table = whole.table();
        this.whole = whole;
        this.options = SparkOptions.ofOperation(SparkOptions.READ, options, endpoint);
        this.streams = streams;
        // Spark prunes no columns of a stream, and takes the hidden ones from after the last if it wants them.
        columns = Scala.concat(table.names(whole.columns()), hidden);
        if (SparkOptions.READ_CHANGE_FEED.get(this.options)) {
            throw INVALID_OPTION.error(
                    "readChangeFeed needs io.firth.spark.FirthExtensions in spark.sql.extensions, and no versionAsOf or timestampAsOf. You can also read %s$changes.",
                    table);
        }
    }

    @Override
    public void pruneColumns(StructType required) {
        columns = List.of(required.fieldNames());
    }

    @Override
    public Predicate[] pushPredicates(Predicate[] predicates) {
        SparkPredicates translator = new SparkPredicates(table.schema());
        List<Predicate> left = new ArrayList<>();
        for (Predicate predicate : predicates) {
            Optional<Filter> translated = translator.translate(predicate);
            boolean exact =
                    translated.isPresent() && SparkPredicates.readsOnly(translated.get(), table.constantColumns());
            if (!exact) {
                left.add(predicate);
            }
            if (translated.isPresent()) {
                filter = Filters.and(filter, translated.get());
                pushed.add(predicate);
            }
        }
        return left.toArray(Predicate[]::new);
    }

    @Override
    public Predicate[] pushedPredicates() {
        return pushed.toArray(Predicate[]::new);
    }

    /** Spark offers it only when no predicate is left for it to evaluate, as it does aggregates. */
    @Override
    public boolean pushLimit(int rows) {
        limit = OptionalInt.of(rows);
        return true;
    }

    /** Always as {@link PartialCounts}, which Spark adds up. */
    @Override
    public boolean pushAggregation(Aggregation aggregation) {
        // No metadata has the number of rows that can be salvaged.
        boolean onlyCounts = !whole.salvages()
                && aggregation.groupByExpressions().length == 0
                && Arrays.stream(aggregation.aggregateExpressions()).allMatch(CountStar.class::isInstance);
        counts = onlyCounts ? aggregation.aggregateExpressions().length : 0;
        return counts > 0;
    }

    @Override
    public Scan build() {
        ScanOutput output = ScanOutput.of(table, columns);
        ScanSpec spec = new ScanSpec(endpoint, whole.select(output.columns()).where(filter), options, output);
        return counts > 0 ? new CountScan(spec, counts) : new TableScan(spec, limit, pushed.toString(), streams);
    }
}
