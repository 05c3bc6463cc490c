package io.firth.server.coordinator;

import static io.firth.ErrorCode.CONNECTOR_EXISTS;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorState;
import io.firth.proto.CreateSubscription;
import io.firth.proto.Grant;
import io.firth.proto.IdRange;
import io.firth.proto.InstallTable;
import io.firth.proto.Installation;
import io.firth.proto.LeaseMeta;
import io.firth.proto.MarkView;
import io.firth.proto.Property;
import io.firth.proto.RestoreStep;
import io.firth.proto.StoredSubscription;
import io.firth.proto.TableExtras;
import io.firth.proto.Topology;
import io.firth.server.coordinator.connector.ConnectorEvent;
import io.firth.server.coordinator.hold.LeaseDecisions;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.coordinator.retention.Floors;
import io.firth.server.security.Grants;
import io.firth.server.security.Rights;
import io.firth.server.subscription.SubscriptionCatalog;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/**
 * Decides the steps of a restore. Its tables are staged while they are filled, and get their names in one step with all
 * else.
 */
record RestoreDecisions(Metadata state, long now) {
    /** Far from where ids overflow. */
    private static final long MAX_SKIPPED_ID = 1L << 48;

    Effect decide(RestoreStep step) {
        return switch (step.getKindCase()) {
            case SKIP_IDS -> Effect.of(Math.min(step.getSkipIds(), MAX_SKIPPED_ID), state.ids::useUpTo);
            case EXTRAS -> extras(staged(step.getExtras().getTableId()), step.getExtras());
            case PARTITIONS -> {
                TablePartitions.Changed made = state.partitions.decideRestore(
                        staged(step.getPartitions().getTableId()),
                        step.getPartitions().getPartitionsList());
                yield Effect.of(made, state.partitions::restore)
                        .answering(result -> result.addAllPartitions(made.partitions()));
            }
            case INSTALL -> install(step.getInstall());
            case KIND_NOT_SET -> throw UNSUPPORTED.error("This server does not know a step of the restore.");
        };
    }

    private TableSpec staged(long tableId) {
        TableSpec table = state.catalog.table(tableId);
        if (!state.catalog.isStaged(tableId) || !state.history.isAllPublished(tableId)) {
            throw INVALID_ARGUMENT.error("%s is in use, so nothing can be restored into it.", table);
        }
        return table;
    }

    private Effect extras(TableSpec table, TableExtras extras) {
        long id = table.id();
        String owner = Owners.table(id);
        extras.getHoldsList().forEach(hold -> state.catalog.table(hold.getTableId()));

        MarkView paused = MarkView.newBuilder().setTableId(id).setPaused(true).build();
        return Effect.together(List.of(
                Effect.of(() -> state.history.continueFrom(id, extras.getCommit())),
                Effect.of(
                        IdRange.newBuilder()
                                .setTableId(id)
                                .setEnd(extras.getLastAutoId() + 1)
                                .build(),
                        state.autoIds::apply),
                Effect.of(new Floors.Raised(id, new TreeMap<>(extras.getFloorsMap())), state.floors::apply),
                Effect.of(() -> state.spent.continueFrom(id, extras.getForgottenWrittenAt())),
                Effect.ofAll(extras.getPropertiesList(), property -> put(owner, property)),
                Effect.ofAll(
                        extras.getHoldsList(),
                        hold -> state.holds.set(
                                hold.toBuilder().clearName().setOwner(owner).build())),
                extras.getPaused() ? Effect.of(state.views.decideMark(paused), state.views::apply) : Effect.NONE));
    }

    private void put(String owner, Property property) {
        state.properties.put(property.toBuilder().setOwner(owner).build());
    }

    private Effect install(Installation request) {
        List<Effect> effects = new ArrayList<>();
        for (long tableId : request.getTablesList()) {
            InstallTable install =
                    InstallTable.newBuilder().setTableId(staged(tableId).id()).build();
            effects.add(Effect.ofAny(state.catalogDecisions.decideInstall(install), state.catalog::apply));
        }
        long id = state.ids.next();
        for (CreateSubscription subscription : request.getSubscriptionsList()) {
            StoredSubscription.Builder stored =
                    state.subscriptions.decideCreate(subscription, now).subscription().toBuilder();
            // Each was decided as if it were the only one.
            stored.getMetaBuilder().setId(id++);
            effects.add(Effect.of(new SubscriptionCatalog.Created(stored.build()), state.subscriptions::apply));
        }
        request.getConnectorsList().forEach(connector -> effects.add(connector(connector)));
        for (LeaseMeta lease : request.getLeasesList()) {
            TableSpec unused = staged(lease.getTableId());
            effects.add(Effect.of(LeaseDecisions.extended(lease, now), state.holds::set));
        }
        effects.add(Effect.of(granting(request.getGrantsList()), state.topology::apply));
        return Effect.together(effects);
    }

    /** Paused, since the original may still be at work on the other database. */
    private Effect connector(ConnectorState saved) {
        String name = saved.getMeta().getName();
        if (state.connectors.all().stream()
                .anyMatch(other -> other.getMeta().getName().equals(name))) {
            throw CONNECTOR_EXISTS.error("Connector '%s' exists already.", name);
        }
        ConnectorChange create =
                ConnectorChange.newBuilder().setCreate(saved.getMeta()).build();
        ConnectorState made = ((ConnectorEvent.Created) state.connectors.decide(create, now)).state();
        return Effect.of(() -> {
            state.connectors.apply(
                    new ConnectorEvent.Created(made.toBuilder().setPaused(true).build()));
            saved.getPositionMap()
                    .forEach((key, value) -> state.properties.put(
                            Conditions.position(made.getMeta(), key, value).getProperty()));
        });
    }

    private Topology granting(List<Grant> grants) {
        Topology before = state.topology.get();
        Topology after = before;
        for (Grant grant : grants) {
            after = Grants.add(after, Rights.OPEN.of(""), grant);
        }
        return after.equals(before)
                ? before
                : after.toBuilder().setVersion(before.getVersion() + 1).build();
    }
}
