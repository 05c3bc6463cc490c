package io.firth.spark.stream;

import io.firth.spark.types.Scala;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.EventTimeWatermark;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.v2.StreamingDataSourceV2ScanRelation;

/** Where a rate limit may end a micro-batch. A watermark drops old rows that come in a later micro-batch than newer ones. */
enum Pacing {
    /** The query has no watermark. */
    ANYWHERE,
    /** Only where the batches so far are the table as it was at some moment. */
    AT_MOMENTS,
    /** One watermark follows several tables, and a limit would let one of them run ahead of another. */
    NOWHERE;

    static Pacing of(LogicalPlan query, LogStream source) {
        List<LogicalPlan> watermarks =
                nodes(query).filter(EventTimeWatermark.class::isInstance).toList();
        if (watermarks.isEmpty()) {
            return ANYWHERE;
        }
        // Beside a source of another kind, which keeps its limit, going without one would be running ahead.
        return watermarks.stream()
                        .map(Pacing::sources)
                        .anyMatch(sources -> sources.size() > 1
                                && sources.contains(source)
                                && sources.stream().allMatch(LogStream.class::isInstance))
                ? NOWHERE
                : AT_MOMENTS;
    }

    private static List<Object> sources(LogicalPlan plan) {
        return nodes(plan)
                .filter(node -> node.isStreaming() && node.children().isEmpty())
                .<Object>map(leaf -> leaf instanceof StreamingDataSourceV2ScanRelation scan ? scan.stream() : leaf)
                .distinct()
                .toList();
    }

    private static Stream<LogicalPlan> nodes(LogicalPlan plan) {
        return Stream.concat(
                Stream.of(plan),
                Scala.<LogicalPlan>list(plan.children()).stream().flatMap(Pacing::nodes));
    }
}
