package io.firth.server.coordinator;

import static java.util.stream.Collectors.toSet;

import io.firth.proto.CoordinatorState;
import io.firth.proto.InstallTable;
import io.firth.proto.LeaseMeta;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.TableGuard;
import io.firth.server.coordinator.catalog.TableListener;
import io.firth.server.coordinator.hold.Holds;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.coordinator.retention.Floors;
import io.firth.server.metalog.IdSequence;
import io.firth.server.subscription.SubscribedTables;
import io.firth.server.subscription.SubscriptionCatalog;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;

/** Joins subscriptions, which know nothing of the coordinator, to its tables and holds. */
final class SubscriptionLink implements TableListener, TableGuard {
    private record Tables(Catalog catalog, TablePartitions partitions, Floors floors, Holds holds)
            implements SubscribedTables {
        @Override
        public TableSpec table(long id) {
            return catalog.table(id);
        }

        @Override
        public List<Bucket> buckets(long tableId) {
            return Bucket.of(partitions.used(tableId));
        }

        @Override
        public long floor(long tableId, long bucket) {
            return floors.of(tableId, bucket);
        }

        @Override
        public void hold(LeaseMeta hold) {
            holds.set(hold);
        }

        @Override
        public void release(String owner) {
            holds.forget(owner);
        }
    }

    final SubscriptionCatalog subscriptions;

    SubscriptionLink(
            Catalog catalog,
            TablePartitions partitions,
            Floors floors,
            Holds holds,
            IdSequence ids,
            CoordinatorState saved) {
        subscriptions = new SubscriptionCatalog(new Tables(catalog, partitions, floors, holds), ids, saved);
        catalog.addListener(this);
    }

    @Override
    public void checkInstall(TableSpec staged, Optional<TableSpec> replaced, InstallTable request) {
        replaced.ifPresent(subscriptions::checkNone);
    }

    @Override
    public void checkUnforcedDrop(TableSpec table) {
        subscriptions.checkNone(table);
    }

    @Override
    public void altered(TableSpec table) {
        subscriptions.skipGaps(table.id());
    }

    @Override
    public void dropped(List<TableSpec> tables) {
        subscriptions.forgetThoseOf(tables.stream().map(TableSpec::id).collect(toSet()));
    }
}
