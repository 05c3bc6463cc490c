package io.firth.client.read;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Multimaps;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.proto.CatalogExport;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.Filter;
import io.firth.proto.MomentReply;
import io.firth.proto.MomentRequest;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Cuts of some tables that were all true at one instant. A write that was acknowledged before another began is never missing beside it. */
public final class Moment {
    /** By table id. */
    private final Map<Long, Cut> cuts = new HashMap<>();

    private final CatalogExport catalog;

    private Moment(CatalogExport catalog) {
        this.catalog = catalog;
    }

    /** Of the whole tables, and of what else a backup needs. */
    public static Moment withCatalog(Cluster cluster, Collection<Long> tableIds) {
        MomentRequest.Builder request = MomentRequest.newBuilder().setWithCatalog(true);
        tableIds.forEach(id -> request.addTablesBuilder().setId(id).addFilters(Filters.ALL));
        return take(cluster, request.build());
    }

    /** Of the whole tables. */
    public static Moment of(Cluster cluster, Collection<Long> tableIds) {
        MomentRequest.Builder request = MomentRequest.newBuilder();
        Set.copyOf(tableIds).forEach(id -> request.addTablesBuilder().setId(id).addFilters(Filters.ALL));
        return take(cluster, request.build());
    }

    /** Of the partitions that match any of a table's filters. The caller must hold the tables if it is to read them. */
    public static Moment matching(Cluster cluster, List<Wanted> wanted) {
        MomentRequest.Builder request = MomentRequest.newBuilder();
        for (Collection<Wanted> ofTable :
                Multimaps.index(wanted, one -> one.table().id()).asMap().values()) {
            TableSpec first = ofTable.iterator().next().table();
            request.addTablesBuilder()
                    .setId(first.id())
                    .setSchemaId(first.schemaId())
                    .addAllFilters(ofTable.stream()
                            .map(one -> one.table().schemaId() == first.schemaId() ? one.filter() : Filters.ALL)
                            .distinct()
                            .toList());
        }
        return take(cluster, request.build());
    }

    /** The filter is in the table's version of the columns. */
    public record Wanted(TableSpec table, Filter filter) {}

    /** Of one table's partitions that match the filter, and perhaps of others. */
    public static Cut cutOf(Cluster cluster, TableSpec table, Filter filter) {
        // The gateway reads during an upgrade too, when the coordinator may not know moments.
        return cluster.protocol() == Protocol.FIRST
                ? Cut.take(cluster, table.id())
                : matching(cluster, List.of(new Wanted(table, filter))).cut(table.id());
    }

    private static Moment take(Cluster cluster, MomentRequest request) {
        MomentReply reply = cluster.ask(CoordinatorServiceGrpc.getTakeMomentMethod(), request);
        Moment moment = new Moment(reply.getCatalog());
        for (MomentReply.Table table : reply.getTablesList()) {
            TableView view = table.getView();
            moment.cuts.put(
                    view.getTable().getId(),
                    Cut.of(
                            cluster.spec(view.getTable()),
                            view,
                            Bucket.of(view.getPartitionsList()),
                            table.getBucketsList()));
        }
        return moment;
    }

    /** Empty unless it was taken {@link #withCatalog}. */
    public CatalogExport catalog() {
        return catalog;
    }

    public boolean hasAll(Collection<Long> tableIds) {
        return cuts.keySet().containsAll(tableIds);
    }

    public Cut cut(long tableId) {
        return requireNonNull(cuts.get(tableId));
    }
}
