package io.firth.spark.view;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.collect.Lists;
import com.google.common.collect.Multimap;
import com.google.common.collect.TreeMultimap;
import io.firth.proto.ViewMeta;
import io.firth.proto.ViewSource;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationRef;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;

/**
 * A view's query as Spark understands it, with a {@link SourceTable} for each Firth table.
 *
 * @param plan ready for {@link Deltas} if there is no {@code fullReason}, and otherwise as it was analyzed
 * @param sources the tables of the view's own cluster, each once
 * @param external whether it reads anything else
 */
record ViewQuery(LogicalPlan plan, List<SourceTable> sources, boolean external, Optional<String> fullReason) {
    private static final Pattern REDEFINABLE = Pattern.compile("View|SQL\\w*Function\\w*|Hive\\w+");

    /** Inside the view's session. */
    static ViewQuery of(SparkSession session, Endpoint endpoint, String query) {
        LogicalPlan analyzed = ViewSession.analyze(session, query);
        Determinism.check(query, analyzed);
        Map<Long, SourceTable> sources = new TreeMap<>();
        Optional<String> foreign = Optional.empty();
        for (LogicalPlan node : Plans.nodes(analyzed)) {
            Optional<SourceTable> source =
                    source(node).filter(table -> table.endpoint().cluster().equals(endpoint.cluster()));
            source.ifPresent(table -> sources.put(table.table().id(), table));
            if (Stream.concat(Stream.of(node), Plans.expressions(node))
                    .anyMatch(part -> REDEFINABLE.matcher(part.nodeName()).matches())) {
                foreign = Optional.of("it uses a plain view or a function of a catalog, whose definition may change");
            }
            if (source.isEmpty()
                    && node.children().isEmpty()
                    && !Obstacles.isConstant(node)
                    && !(node instanceof CTERelationRef)) {
                String name = node instanceof DataSourceV2Relation relation ? relation.name() : "a " + node.nodeName();
                foreign = Optional.of("it reads " + name + ", which is not an ordinary table of its cluster");
            }
        }
        Optional<String> reason = foreign.or(() -> Obstacles.inQuery(analyzed));
        if (reason.isEmpty()) {
            LogicalPlan optimized = Evaluator.resolved(session, Rewrites.beforeOptimizing(analyzed))
                    .queryExecution()
                    .optimizedPlan();
            LogicalPlan rewritten = Rewrites.afterOptimizing(optimized);
            reason = Obstacles.inPlan(rewritten);
            if (reason.isEmpty()) {
                return new ViewQuery(rewritten, List.copyOf(sources.values()), false, reason);
            }
        }
        return new ViewQuery(analyzed, List.copyOf(sources.values()), foreign.isPresent(), reason);
    }

    static Optional<DataSourceV2Relation> relation(LogicalPlan node) {
        return node instanceof DataSourceV2ScanRelation scan
                ? Optional.of(scan.relation())
                : node instanceof DataSourceV2Relation relation ? Optional.of(relation) : Optional.empty();
    }

    static Optional<SourceTable> source(LogicalPlan node) {
        return relation(node)
                .map(DataSourceV2Relation::table)
                .filter(SourceTable.class::isInstance)
                .map(SourceTable.class::cast);
    }

    /** Grants were checked, and logs are held, only for what the view declares. */
    void checkAgainst(TableSpec view) {
        ViewMeta declared = view.meta().getView();
        if ((external && !declared.getExternal())
                || !Lists.transform(sources, source -> source.table().id())
                        .equals(Lists.transform(declared.getSourcesList(), ViewSource::getTableId))) {
            throw INVALID_ARGUMENT.error(
                    "The query of %s no longer reads the tables that it was made from. Make the view anew.", view);
        }
    }

    /** Inside the view's session. */
    ViewMeta describe(SparkSession session, ViewMeta.Builder view) {
        Multimap<Long, Integer> used = TreeMultimap.create();
        addUsed(
                Evaluator.resolved(session, ViewSession.analyze(session, view.getQuery()))
                        .queryExecution()
                        .optimizedPlan(),
                Optional.empty(),
                used);
        sources.forEach(source -> view.addSourcesBuilder()
                .setTableId(source.table().id())
                .setUid(source.table().meta().getUid())
                .setColumns(source.width())
                .setSchemaId(source.table().schemaId())
                .addAllUsedColumns(used.get(source.table().id())));
        return view.setExternal(external).setFullReason(fullReason.orElse("")).build();
    }

    /** The optimizer has put a projection above each source of which only some columns are needed. Without {@code needed}, all are. */
    private static void addUsed(LogicalPlan node, Optional<AttributeSet> needed, Multimap<Long, Integer> used) {
        source(node)
                .ifPresent(source -> Plans.output(node).stream()
                        .filter(column ->
                                needed.map(some -> some.contains(column)).orElse(true))
                        .forEach(column -> used.put(
                                source.table().id(), source.table().schema().indexOf(column.name()))));
        Optional<AttributeSet> below = node instanceof Project
                ? Optional.of(node.references())
                : needed.filter(any -> node instanceof Filter).map(node.references()::$plus$plus);
        Scala.list(node.children()).forEach(child -> addUsed(child, below, used));
        Scala.<LogicalPlan>list(node.subqueries()).forEach(query -> addUsed(query, Optional.empty(), used));
    }
}
