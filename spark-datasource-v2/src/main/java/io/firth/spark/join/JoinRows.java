package io.firth.spark.join;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Iterators;
import com.google.common.collect.ListMultimap;
import io.firth.FirthException;
import io.firth.client.read.KeyLocator;
import io.firth.spark.errors.CalledBySpark;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkRow;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What a lookup join does with rows.
 *
 * @param keys on {@code probe}
 * @param condition the join's whole condition, on {@code probe} and {@code projected}
 */
public record JoinRows(
        Kind kind,
        List<Attribute> probe,
        List<Expression> keys,
        List<Attribute> scanned,
        List<Expression> filters,
        List<Expression> projections,
        List<Attribute> projected,
        Expression condition,
        List<Attribute> output)
        implements Serializable {
    private static final int BATCH_ROWS = 8192;
    private static final int BATCH_BYTES = 16 << 20;
    private static final int BATCH_KEY_BYTES = 2 << 20;
    private static final long MAX_FETCHED_BYTES = 128 << 20;

    /** Which of the probing rows come out. */
    public enum Kind {
        INNER,
        OUTER,
        SEMI,
        ANTI
    }

    record Metrics(SQLMetric outputRows, SQLMetric probedKeys, SQLMetric fetchedRows) implements Serializable {}

    Iterator<InternalRow> join(Iterator<InternalRow> input, KeyedRows.Source source, Metrics metrics) {
        KeyedRows table = new KeyedRows(source);
        TaskContext.get()
                .addTaskCompletionListener((org.apache.spark.util.TaskCompletionListener) task -> table.close());
        return Iterators.concat(new Task(this, input, table, metrics));
    }

    private record Probe(InternalRow row, KeyLocator.@Nullable Location location) {}

    /** Gives the joined rows of one batch after another. */
    private static final class Task extends com.google.common.collect.AbstractIterator<Iterator<InternalRow>> {
        private final JoinRows join;
        private final Iterator<InternalRow> input;
        private final KeyedRows table;
        private final Metrics metrics;
        private final UnsafeProjection keyOf;
        private final SparkRow keyView;
        private final List<BasePredicate> filters;
        private final UnsafeProjection project;
        private final BasePredicate condition;
        private final UnsafeProjection result;
        private final InternalRow nulls;
        private final JoinedRow joined = new JoinedRow();
        private final Deque<List<Probe>> batches = new ArrayDeque<>();

        Task(JoinRows join, Iterator<InternalRow> input, KeyedRows table, Metrics metrics) {
            this.join = join;
            this.input = input;
            this.table = table;
            this.metrics = metrics;
            List<Attribute> both = Scala.concat(
                    join.probe,
                    join.projected.stream()
                            .map(column -> column.withNullability(true))
                            .toList());
            keyOf = UnsafeProjection.create(Scala.seq(join.keys), Scala.seq(join.probe));
            keyView = new SparkRow(new StructType(join.keys.stream()
                    .map(key -> DataTypes.createStructField("key", key.dataType(), true))
                    .toArray(StructField[]::new)));
            filters = join.filters.stream()
                    .map(filter -> predicate(filter, join.scanned))
                    .toList();
            project = UnsafeProjection.create(Scala.seq(join.projections), Scala.seq(join.scanned));
            condition = predicate(join.condition, both);
            result = UnsafeProjection.create(Scala.<Expression>seq(join.output), Scala.seq(both));
            nulls = new GenericInternalRow(join.projected.size());
        }

        private static BasePredicate predicate(Expression test, List<Attribute> on) {
            BasePredicate predicate = org.apache.spark.sql.catalyst.expressions.Predicate.create(test, Scala.seq(on));
            predicate.initialize(TaskContext.getPartitionId());
            return predicate;
        }

        @Override
        @CalledBySpark
        protected @Nullable Iterator<InternalRow> computeNext() {
            while (!batches.isEmpty() || input.hasNext()) {
                List<Probe> batch = batches.isEmpty() ? readBatch() : batches.remove();
                Set<KeyLocator.Location> wanted = batch.stream()
                        .map(Probe::location)
                        .filter(Objects::nonNull)
                        .collect(Collectors.toSet());
                ListMultimap<KeyLocator.@Nullable Location, InternalRow> found = ArrayListMultimap.create();
                if (fetch(wanted, found)) {
                    metrics.probedKeys().add(wanted.size());
                    metrics.fetchedRows().add(found.size());
                    return Iterators.concat(Iterators.transform(
                            batch.iterator(), probe -> emit(probe.row(), found.get(probe.location()))));
                }
                if (wanted.size() == 1) {
                    throw LIMIT_EXCEEDED.error(
                            "One key of a lookup join has more than %d MiB of rows. Read the table with the option lookup.join = 'never'.",
                            MAX_FETCHED_BYTES >> 20);
                }
                batches.addFirst(batch.subList(batch.size() / 2, batch.size()));
                batches.addFirst(batch.subList(0, batch.size() / 2));
            }
            return endOfData();
        }

        private List<Probe> readBatch() {
            List<InternalRow> rows = new ArrayList<>();
            List<InternalRow> keys = new ArrayList<>();
            long bytes = 0;
            long keyBytes = 0;
            while (rows.size() < BATCH_ROWS && bytes < BATCH_BYTES && keyBytes < BATCH_KEY_BYTES && input.hasNext()) {
                InternalRow row = input.next().copy();
                UnsafeRow key = keyOf.apply(row).copy();
                rows.add(row);
                keys.add(key);
                bytes += row instanceof UnsafeRow unsafe ? unsafe.getSizeInBytes() : 0;
                keyBytes += key.getSizeInBytes();
            }
            List<KeyLocator.@Nullable Location> locations = table.locate(keys, keyView);
            return IntStream.range(0, rows.size())
                    .mapToObj(i -> new Probe(rows.get(i), locations.get(i)))
                    .toList();
        }

        /** Returns false if the rows do not fit in memory. */
        private boolean fetch(
                Set<KeyLocator.Location> wanted, ListMultimap<KeyLocator.@Nullable Location, InternalRow> found) {
            AtomicLong bytes = new AtomicLong();
            try {
                return table.fetch(wanted, (location, row) -> {
                    if (filters.stream().allMatch(filter -> filter.eval(row))) {
                        UnsafeRow kept = project.apply(row).copy();
                        found.put(location, kept);
                        bytes.addAndGet(kept.getSizeInBytes() + 64L);
                    }
                    return bytes.get() <= MAX_FETCHED_BYTES;
                });
            } catch (IOException e) {
                throw FirthException.of(e);
            }
        }

        /** Lazily, because the result's memory is reused for each row. */
        private Iterator<InternalRow> emit(InternalRow row, List<InternalRow> candidates) {
            List<InternalRow> matches = candidates.stream()
                    .filter(candidate -> condition.eval(joined.apply(row, candidate)))
                    .toList();
            List<InternalRow> partners = switch (join.kind) {
                case INNER -> matches;
                case OUTER -> matches.isEmpty() ? List.of(nulls) : matches;
                case SEMI -> matches.isEmpty() ? List.of() : List.of(nulls);
                case ANTI -> matches.isEmpty() ? List.of(nulls) : List.of();
            };
            metrics.outputRows().add(partners.size());
            return Iterators.transform(partners.iterator(), partner -> result.apply(joined.apply(row, partner)));
        }
    }
}
