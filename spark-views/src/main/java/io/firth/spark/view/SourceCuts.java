package io.firth.spark.view;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.Moment;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.NamedLeases;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.proto.BucketRange;
import io.firth.proto.FrozenTable;
import io.firth.proto.LeaseMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.feed.Feed;
import io.firth.spark.table.Tables;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongFunction;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.apache.spark.unsafe.types.UTF8String;

/** A view's sources as its last refresh read them, and as they are now. It holds the present until it is closed. */
final class SourceCuts implements AutoCloseable {
    /** Views plan often, and the refresh itself holds what they read. */
    private static final CaseInsensitiveStringMap READ_OPTIONS =
            new CaseInsensitiveStringMap(Map.of(ScanRequest.LEASE_DURATION.name(), "30s"));

    private static final long FEW_RECORDS = 100_000;

    private final Endpoint endpoint;
    private final Map<Long, SourceStep> steps = new HashMap<>();
    private final Map<Long, LeaseMeta> holds = new TreeMap<>();
    private final List<Runnable> releases = new ArrayList<>();

    SourceCuts(Endpoint endpoint, List<SourceTable> sources, List<LeaseMeta> earlier) {
        this.endpoint = endpoint;
        Map<Long, LeaseMeta> byTable = Maps.uniqueIndex(earlier, LeaseMeta::getTableId);
        try {
            Map<Long, Lease> leases = new HashMap<>();
            for (SourceTable source : sources) {
                Lease lease = Lease.named(
                        endpoint.cluster(), source.table().id(), "view", ScanRequest.LEASE_DURATION.get(Map.of()));
                releases.add(lease.holdAllForNow()::close);
                leases.put(source.table().id(), lease);
            }
            Moment moment = Moment.of(endpoint.cluster(), leases.keySet());
            for (SourceTable source : sources) {
                long id = source.table().id();
                freeze(
                        moment.cut(id),
                        requireNonNull(leases.get(id)),
                        byTable.getOrDefault(id, LeaseMeta.getDefaultInstance()).getFrozen());
            }
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private void freeze(Cut cut, Lease lease, FrozenTable before) {
        TableSpec table = cut.table();
        FrozenPlan plan = new Planner(
                        ScanRequest.everything(table).at(new Version.AtMoment(cut)), lease, endpoint::hadoop)
                .planHoldingAll();
        lease.put(NamedLeases.holding(plan).clearFrozen().setHoldsOtherBuckets(true));
        LeaseMeta.Builder held =
                NamedLeases.holding(plan).setTableId(table.id()).setHoldsOtherBuckets(true);
        // Holding the rows of a log table without a lake would switch its retention off.
        boolean rowsExpire = !table.keyed() && !plan.cut().table().hasLake();
        plan.cut().buckets().stream()
                .filter(entry -> rowsExpire || !held.containsPins(entry.id()))
                .forEach(entry -> held.putPins(entry.id(), entry.end()));
        holds.put(table.id(), held.build());
        steps.put(table.id(), new SourceStep(before, plan.cut()));
    }

    /** What the next refresh needs. */
    List<LeaseMeta> holds() {
        return List.copyOf(holds.values());
    }

    boolean haveChanged() {
        return steps.values().stream().anyMatch(SourceStep::hasChanged);
    }

    boolean areFew() {
        return steps.values().stream()
                        .flatMap(step -> step.ranges().stream())
                        .mapToLong(range -> range.getTo() - range.getFrom())
                        .sum()
                <= FEW_RECORDS;
    }

    Optional<String> obstacle() {
        return steps.values().stream().flatMap(step -> step.obstacle().stream()).findFirst();
    }

    LogicalPlan before(LogicalPlan plan) {
        return at(plan, id -> requireNonNull(steps.get(id)).before());
    }

    LogicalPlan now(LogicalPlan plan) {
        return at(plan, id -> requireNonNull(holds.get(id)).getFrozen());
    }

    private LogicalPlan at(LogicalPlan plan, LongFunction<FrozenTable> cuts) {
        return Plans.rewrite(
                plan,
                node -> ViewQuery.source(node)
                        .map(source -> {
                            boolean own = source.endpoint().cluster().equals(endpoint.cluster());
                            Version version = own
                                    ? new Version.AtCut(
                                            cuts.apply(source.table().id()))
                                    : Version.NOW;
                            return reading(
                                    node,
                                    new Tables(source.endpoint(), true).whole(source.table(), version),
                                    Plans.output(node));
                        })
                        .orElse(node));
    }

    private static LogicalPlan reading(LogicalPlan leaf, Table table, List<Attribute> columns) {
        return SparkReleases.copy(
                ViewQuery.relation(leaf).orElseThrow(),
                Map.of("table", table, "output", Scala.seq(columns), "options", READ_OPTIONS));
    }

    /** A source's changelog between the cuts: its columns, and a weight of 1 or -1. Empty if it has none. */
    Optional<LogicalPlan> changes(LogicalPlan leaf) {
        TableSpec table = ViewQuery.source(leaf).orElseThrow().table();
        List<BucketRange> ranges = requireNonNull(steps.get(table.id())).ranges();
        if (ranges.isEmpty()) {
            return Optional.empty();
        }
        Attribute change = Catalyst.alias(
                        new org.apache.spark.sql.catalyst.expressions.Literal(
                                UTF8String.EMPTY_UTF8, DataTypes.StringType),
                        Feed.CHANGE_TYPE.name())
                .toAttribute();
        Expression added = Restrictions.among(
                change, Set.of(UTF8String.fromString("insert"), UTF8String.fromString("update_after")));
        List<NamedExpression> columns = Scala.concat(
                Plans.output(leaf),
                List.of(Catalyst.alias(new If(added, Plans.number(1), Plans.number(-1)), "weight")));
        return Optional.of(Catalyst.project(
                columns,
                reading(
                        leaf,
                        new Tables(endpoint, true).changes(table, ranges),
                        Scala.concat(Plans.output(leaf), List.of(change)))));
    }

    /** A view's own table, with its hidden columns. */
    LogicalPlan stored(TableSpec view) {
        Table table = new Tables(endpoint, true).whole(view, Version.NOW);
        Object columns = org.apache.spark.sql.catalyst.types.DataTypeUtils.toAttributes(
                SparkTypes.struct(view.schema().columns()));
        return SparkReleases.create(
                DataSourceV2Relation.class, table, columns, scala.Option.empty(), scala.Option.empty(), READ_OPTIONS);
    }

    @Override
    public void close() {
        releases.forEach(Runnable::run);
    }
}
