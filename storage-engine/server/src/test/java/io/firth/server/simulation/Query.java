package io.firth.server.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.firth.ErrorCode;
import io.firth.proto.Change;
import io.firth.proto.LeaseMeta;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Plans scans of some tables under leases, and reads them twice. Until a lease may have lapsed, nothing that it holds may go. */
final class Query {
    private final Client client;
    private final List<Table> tables;
    private final String name;
    private final long leaseMillis;
    private final long heldUntil;

    Query(Client client, List<Table> tables) {
        this.client = client;
        this.tables = tables;
        name = client.newId();
        leaseMillis = client.loop().chance(0.2) ? 100 : 60_000;
        heldUntil = client.model().coordinatorTime() + leaseMillis;
    }

    CompletableFuture<Void> run() {
        CompletableFuture<Void> read = Client.forAll(
                        tables,
                        table -> hold(
                                table,
                                LeaseMeta.newBuilder()
                                        .setHoldsOtherBuckets(true)
                                        .setSnapshotId(0)))
                .thenCompose(held -> client.moment(tables))
                .thenCompose(cuts -> Client.forAll(cuts, this::scan))
                .thenRun(() -> client.model().count("query"));
        return Client.unless(ErrorCode.OFFSET_EXPIRED, read, () -> gone("log"))
                .thenCompose(done -> Client.forAll(tables, this::release))
                .thenApply(released -> null);
    }

    private CompletableFuture<Void> gone(String what) {
        Rule.NO_ROW_GOES_UNASKED.check(
                client.model().coordinatorTime() >= heldUntil, "the %s that lease %s holds is gone", what, name);
        client.model().count("read of expired data");
        return completedFuture(null);
    }

    private CompletableFuture<Void> hold(Table table, LeaseMeta.Builder held) {
        held.setName(name + " " + table).setTableId(table.id()).setDuration(leaseMillis);
        return client.change(Change.newBuilder().setPutLease(held)).thenApply(result -> null);
    }

    private CompletableFuture<Void> release(Table table) {
        return Client.unless(
                ErrorCode.LEASE_NOT_FOUND,
                client.change(Change.newBuilder().setReleaseLease(name + " " + table))
                        .thenApply(result -> null),
                () -> completedFuture(null));
    }

    private CompletableFuture<Void> scan(Cut cut) {
        Optional<Lake.Snapshot> base = client.model().lake(cut.table()).newestBefore(cut);
        if (base.isEmpty()) {
            return gone("lake snapshot");
        }
        Scan scan = new Scan(client, cut, base.get());
        return hold(
                        cut.table(),
                        LeaseMeta.newBuilder()
                                .putAllPins(scan.pins())
                                .setSnapshotId(base.get().id()))
                .thenCompose(narrowed -> readLater(scan))
                .thenCompose(once -> readLater(scan));
    }

    private CompletableFuture<Void> readLater(Scan scan) {
        return client.process()
                .pause(client.loop().millis(1, 2000))
                .thenCompose(later -> client.model().lake(scan.cut().table()).has(scan.base())
                        ? scan.read().thenApply(rows -> null)
                        : gone("lake snapshot"));
    }
}
