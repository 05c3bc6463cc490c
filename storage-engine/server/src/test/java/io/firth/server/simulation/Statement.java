package io.firth.server.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.firth.ErrorCode;
import io.firth.filter.Filters;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.Filter;
import io.firth.proto.Read;
import io.firth.proto.Selection;
import io.firth.proto.Turn;
import io.firth.server.simulation.Committer.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** Reads some tables and writes the first of them. If it loses it is run again as Spark does it: first watching, and then holding. */
final class Statement {
    private final Client client;
    private final RandomWrites writes;
    private final List<Table> tables;
    private final Turn turn;
    private boolean over;

    /** The tick of the moment from which it watches. */
    private long readAt = Write.NEVER;

    Statement(Client client, RandomWrites writes, List<Table> tables) {
        this.client = client;
        this.writes = writes;
        this.tables = tables;
        turn = Turn.newBuilder()
                .setId(client.newId())
                .addWrites(tables.get(0).id())
                .addAllReads(tables.stream().map(Table::id).toList())
                .build();
    }

    CompletableFuture<Void> run() {
        CompletableFuture<Outcome> first = client.loop().chance(0.15)
                ? completedFuture(Outcome.CONFLICT)
                : attempt("statement", client.moment(tables), CommitRequest.newBuilder());
        return first.thenCompose(outcome -> outcome == Outcome.CONFLICT ? runInTurn() : completedFuture(null));
    }

    private CompletableFuture<Void> runInTurn() {
        renewSoon();
        CommitRequest.Builder terms = CommitRequest.newBuilder().setTurn(turn.getId());
        CompletableFuture<List<Cut>> watched = take(Turn.Mode.HOLD)
                .thenCompose(held -> client.moment(tables).thenCompose(cuts -> {
                    readAt = client.model().tick();
                    return take(Turn.Mode.WATCH).thenApply(watching -> {
                        terms.setWatchedIn(watching.equals(held) ? held : 0);
                        return cuts;
                    });
                }));
        return attempt("statement that watched", watched, terms)
                .thenCompose(outcome -> outcome == Outcome.CONFLICT
                        ? attempt(
                                "statement that held",
                                take(Turn.Mode.HOLD).thenCompose(held -> client.moment(tables)),
                                terms.clearWatchedIn())
                        : completedFuture(outcome))
                .thenCompose(outcome -> {
                    over = true;
                    return client.change(Change.newBuilder().setEndTurn(turn.getId()));
                })
                .thenApply(ended -> null);
    }

    private void renewSoon() {
        client.process().after(Duration.ofSeconds(1), () -> {
            if (!over) {
                Future<?> unused = client.change(Change.newBuilder().setRenewTurn(turn.getId()));
                renewSoon();
            }
        });
    }

    /** Returns the turn's number. */
    private CompletableFuture<Long> take(Turn.Mode mode) {
        Turn wanted = turn.toBuilder().setMode(mode).build();
        return client.askCoordinator(wanted, coordinator -> coordinator.takeTurn(Client.CALLER, wanted))
                .thenCompose(taken -> taken.getNumber() == 0 ? take(mode) : completedFuture(taken.getNumber()));
    }

    private CompletableFuture<Outcome> attempt(
            String kind, CompletableFuture<List<Cut>> moment, CommitRequest.Builder terms) {
        // It takes no lease, so what it read may expire before it is checked.
        return Client.unless(
                ErrorCode.OFFSET_EXPIRED,
                moment.thenCompose(cuts -> client.think().thenCompose(thought -> commit(kind, cuts, terms.clone()))),
                () -> completedFuture(Outcome.ABORTED));
    }

    private CompletableFuture<Outcome> commit(String kind, List<Cut> cuts, CommitRequest.Builder terms) {
        Write write = client.model().begin(kind);
        write.readAt = readAt;
        writes.addRows(write, tables.get(0), 1 + client.loop().random().nextInt(2));
        if (client.loop().chance(0.07)) {
            writes.addClearing(write, tables.get(0));
        }
        cuts.forEach(cut -> terms.addReads(read(write, cut)));
        return new Committer(client, write).commit(terms).thenApply(outcome -> {
            if (outcome != Outcome.PUBLISHED) {
                client.model().refused(write);
                client.model().count(outcome == Outcome.CONFLICT ? "conflict" : "abort");
            }
            return outcome;
        });
    }

    private Read read(Write write, Cut cut) {
        Table table = cut.table();
        Set<Long> keys = new TreeSet<>();
        while (table.spec().keyed() && client.loop().chance(keys.isEmpty() ? 0.9 : 0.3)) {
            keys.add(writes.key());
        }
        int partition = writes.partitionOrAll(table);
        write.reads.add(new Write.Read(table, cut, partition, keys));
        Filter filter = !keys.isEmpty()
                ? table.filter("id", List.copyOf(keys))
                : partition == Write.ALL_PARTITIONS ? Filters.ALL : table.filter("p", List.of(partition));
        return Read.newBuilder()
                .setTableId(table.id())
                .setTableUid(table.spec().meta().getUid())
                .setCommit(cut.view().getCommit())
                .setStatementReads(cut.view().getStatementReads())
                .putAllEnds(cut.ends())
                .addSelections(Selection.newBuilder().setFilter(filter))
                .build();
    }
}
