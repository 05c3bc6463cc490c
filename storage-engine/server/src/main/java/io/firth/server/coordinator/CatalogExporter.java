package io.firth.server.coordinator;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Lists;
import com.google.common.collect.Table;
import io.firth.commit.Owners;
import io.firth.proto.CatalogExport;
import io.firth.proto.ConnectorState;
import io.firth.proto.CreateSubscription;
import io.firth.proto.DecidedCommit;
import io.firth.proto.LeaseMeta;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Property;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.TableExtras;
import io.firth.proto.ViewSource;
import io.firth.spec.TableSpec;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Tells a backup what goes with the rows of a cut. A commit sets its properties and holds when it is decided, but a cut has its rows
 * only once it is published. So the commits in between are taken back here.
 */
final class CatalogExporter {
    private final Metadata state;

    /** By owner and name. */
    private final Table<String, String, Property> earlierProperties = HashBasedTable.create();

    /** By owner and table id. */
    private final Table<String, Long, LeaseMeta> earlierHolds = HashBasedTable.create();

    private final Set<Long> notYetDropped = new HashSet<>();

    private CatalogExporter(Metadata state) {
        this.state = state;
        for (DecidedCommit commit : Lists.reverse(state.commits.unpublished())) {
            commit.getReplacedPropertiesList()
                    .forEach(old -> earlierProperties.put(old.getOwner(), old.getName(), old));
            commit.getReplacedHoldsList().forEach(old -> earlierHolds.put(old.getOwner(), old.getTableId(), old));
            commit.getClearedList().stream()
                    .filter(partition -> partition.getState() != PartitionMeta.State.DROPPED)
                    .forEach(partition -> notYetDropped.add(partition.getId()));
        }
    }

    static CatalogExport export(Metadata state) {
        CatalogExporter exporter = new CatalogExporter(state);
        return CatalogExport.newBuilder()
                .setLastId(state.ids.next() - 1)
                .addAllDatabases(state.catalog.databases())
                .addAllTables(Lists.transform(state.catalog.namedTables(), exporter::extras))
                .addAllSubscriptions(Lists.transform(state.subscriptions.definitions(), exporter::subscription))
                .addAllConnectors(Lists.transform(state.connectors.all(), exporter::connector))
                .setWarehouseOnOneServer(state.lakes.isWarehouseOnOneServer())
                .addAllGrants(state.topology.get().getGrantsList())
                .build();
    }

    private TableExtras extras(TableSpec table) {
        String owner = Owners.table(table.id());
        TableExtras.Builder extras = TableExtras.newBuilder()
                .setTableId(table.id())
                .setCommit(state.history.lastPublished(table.id()))
                .setLastAutoId(state.autoIds.last(table.id()))
                .setForgottenWrittenAt(state.spent.of(table.id()).getWrittenAt())
                .addAllProperties(properties(owner))
                .setPaused(table.isView() && state.views.state(table).getPaused());
        for (ViewSource source : table.meta().getView().getSourcesList()) {
            Optional.ofNullable(earlierHolds.get(owner, source.getTableId()))
                    .or(() -> state.holds.findUnnamed(owner, source.getTableId()))
                    .ifPresent(extras::addHolds);
        }
        state.partitions.used(table.id()).stream()
                .filter(partition -> partition.getState() == PartitionMeta.State.DROPPED
                        && !notYetDropped.contains(partition.getId()))
                .forEach(partition -> extras.addDroppedPartitions(partition.getId()));
        return extras.build();
    }

    private List<Property> properties(String owner) {
        SortedMap<String, Property> byName = new TreeMap<>(state.properties.of(owner));
        byName.putAll(earlierProperties.row(owner));
        // One that was not set before has nothing but its name.
        return byName.values().stream()
                .filter(property ->
                        !property.toBuilder().clearOwner().clearName().build().equals(Property.getDefaultInstance()))
                .toList();
    }

    private CreateSubscription subscription(SubscriptionMeta meta) {
        return CreateSubscription.newBuilder()
                .setSubscription(meta)
                .putAllOffsets(state.holds
                        .findUnnamed(Owners.subscription(meta.getId()), meta.getTableId())
                        .orElseThrow()
                        .getPinsMap())
                .build();
    }

    private ConnectorState connector(ConnectorState current) {
        ConnectorState.Builder saved = ConnectorState.newBuilder().setMeta(current.getMeta());
        properties(Owners.connector(current.getMeta())).stream()
                .filter(property -> !property.getValue().isEmpty())
                .forEach(property -> saved.putPosition(property.getName(), property.getValue()));
        return saved.build();
    }
}
