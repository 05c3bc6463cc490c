package io.firth.server.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.firth.ErrorCode;
import io.firth.commit.Owners;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CreateTable;
import io.firth.proto.Property;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.server.simulation.Committer.Outcome;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.Supplier;

/** The tables, and the clients that work on them until the faults are over. A client that dies is followed by a new one. */
final class Workload {
    private final EventLoop loop;
    private final Faults faults;
    private final SimulatedCluster cluster;
    private final Model model;
    private final RandomWrites writes;
    private final List<Table> tables = new ArrayList<>();
    private final List<Worker> workers = new ArrayList<>();

    /** The stream's next batch. As a checkpoint does, it outlasts the stream's drivers. */
    private Write epoch;

    Workload(EventLoop loop, Faults faults, SimulatedCluster cluster) {
        this.loop = loop;
        this.faults = faults;
        this.cluster = cluster;
        model = cluster.model();
        writes = new RandomWrites(loop, model);
    }

    Client newClient(String name) {
        return new Client(cluster.newProcess(name), loop, cluster.network(), model);
    }

    CompletableFuture<?> createTables() {
        Client client = newClient("administrator");
        TableDefinition log = Table.COLUMNS.withOption("table.log.ttl", loop.oneOf(List.of("100ms", "1s", "5s")));
        TableDefinition lake = log.withOption("table.datalake.enabled", "true");
        return Client.forAll(
                        List.of(
                                meta("keyed", log.withPrimaryKey("id")),
                                meta("keyed_lake", lake.withPrimaryKey("id")),
                                meta("log", log),
                                meta("log_lake", lake.partitionedBy("p"))),
                        meta -> client.change(Change.newBuilder()
                                        .setCreateTable(CreateTable.newBuilder().setTable(meta)))
                                .thenApply(result -> new Table(new TableSpec(result.getTable()))))
                .thenCompose(created -> {
                    tables.addAll(created);
                    return Client.forAll(tables, table -> TieringRound.describe(client, table));
                });
    }

    private static TableMeta meta(String name, TableDefinition definition) {
        return TableRules.toMeta(TablePath.parse(name), definition).toBuilder()
                .setUid(name)
                .build();
    }

    void start() {
        // Some runs are on few tables, where writers meet more often.
        List<Table> busy = someOf(tables, 4);
        hire("direct writer", 3, loop.oneOf(List.of(300, 1000, 3000)), client -> {
            DirectWriter writer = new DirectWriter(client);
            return () -> writeBurst(writer, busy, loop.chance(0.1) ? 12 : 1);
        });
        hire("batch job", 3, 100, client -> () -> commit(client, someOf(busy, 3)));
        Table sink = loop.oneOf(busy);
        hire("stream", 2, 3000, client -> () -> writeEpoch(client, sink));
        hire("statement", 5, 30, client -> () -> new Statement(client, writes, someOf(busy, 2)).run());
        hire("query", 3, 100, client -> () -> new Query(client, someOf(busy, 3)).run());
        hire(
                "planner",
                1,
                300,
                client -> () ->
                        Client.unless(ErrorCode.OFFSET_EXPIRED, client.moment(busy), () -> completedFuture(List.of())));
        hire("tiering", 2, 3000, client -> () -> tierAndExpire(client, loop.oneOf(busy)));
        faults.add(Fault.CLIENT_DIED, 0.002, () -> loop.oneOf(workers).die());
    }

    /** From one to {@code most}, in any order. */
    private List<Table> someOf(List<Table> choices, int most) {
        List<Table> shuffled = new ArrayList<>(choices);
        Collections.shuffle(shuffled, loop.random());
        return List.copyOf(shuffled.subList(0, 1 + loop.random().nextInt(Math.min(most, choices.size()))));
    }

    /** From one to {@code most} workers, who rest for up to {@code restMillis} between jobs. */
    private void hire(String name, int most, int restMillis, Function<Client, Supplier<CompletableFuture<?>>> job) {
        for (int i = loop.random().nextInt(most); i >= 0; i--) {
            Worker worker = new Worker(name + " " + i, restMillis, job);
            workers.add(worker);
            worker.start();
        }
    }

    /** Each write begins as the last is acknowledged, so a moment that has one must have all before it. */
    private CompletableFuture<Void> writeBurst(DirectWriter writer, List<Table> choices, int count) {
        return writeDirectly(writer, loop.oneOf(choices))
                .thenCompose(done -> count > 1 ? writeBurst(writer, choices, count - 1) : completedFuture(null));
    }

    private CompletableFuture<Void> writeDirectly(DirectWriter writer, Table table) {
        Write write = model.begin("direct write");
        writes.addRowsOfOneBucket(write, table, false);
        return writer.write(write);
    }

    private CompletableFuture<Void> commit(Client client, List<Table> written) {
        boolean overwrites = loop.chance(0.25);
        Write write =
                model.begin(overwrites ? "overwrite" : written.size() > 1 ? "commit of several tables" : "commit");
        for (Table table : written) {
            if (overwrites) {
                writes.addClearing(write, table);
            }
            writes.addRows(write, table, loop.random().nextInt(3) + (overwrites ? 0 : 1));
        }
        if (!written.get(0).spec().keyed() && loop.chance(0.02)) {
            writes.addRowsOfOneBucket(write, written.get(0), true);
        }
        return new Committer(client, write).commit(CommitRequest.newBuilder()).thenAccept(outcome -> {
            if (outcome != Outcome.PUBLISHED) {
                model.refused(write);
                model.count("abort");
            }
        });
    }

    /** Drivers race, as one that is thought dead does with its successor. */
    private CompletableFuture<?> writeEpoch(Client client, Table sink) {
        if (epoch == null || epoch.acknowledgedAt != Write.NEVER) {
            epoch = model.begin("stream epoch");
            writes.addRows(epoch, sink, 2);
        }
        PropertyUpdate.Builder number = PropertyUpdate.newBuilder()
                .setTest(PropertyUpdate.Test.ABOVE)
                .setProperty(Property.newBuilder()
                        .setOwner(Owners.table(sink.id()))
                        .setName("stream")
                        .setNumber(epoch.number));
        return new Committer(client, epoch).commit(CommitRequest.newBuilder().addProperties(number));
    }

    /** Only an operator's call trims a lake table's log without the ten minutes of grace. */
    private CompletableFuture<?> tierAndExpire(Client client, Table table) {
        TableId request = TableId.newBuilder().setId(table.id()).build();
        CompletableFuture<Void> tiered =
                table.spec().hasLake() ? new TieringRound(client, table).run() : client.think();
        return tiered.thenCompose(done -> Client.unless(
                ErrorCode.OFFSET_EXPIRED,
                client.askCoordinator(request, coordinator -> {
                    coordinator.expire(Client.CALLER, table.id());
                    return completedFuture(request);
                }),
                () -> completedFuture(request)));
    }

    boolean isIdle() {
        return workers.stream().allMatch(worker -> worker.idle);
    }

    /** Each table takes a write of each kind and a query, so nothing holds it any more. */
    CompletableFuture<?> useEveryTable() {
        Client client = newClient("last client");
        return Client.forAll(
                tables,
                table -> writeDirectly(new DirectWriter(client), table)
                        .thenCompose(done -> commit(client, List.of(table)))
                        .thenCompose(done -> new Statement(client, writes, List.of(table)).run())
                        .thenCompose(done -> new Query(client, List.of(table)).run()));
    }

    /** Does one job again and again. */
    private final class Worker {
        private final String name;
        private final int restMillis;
        private final Function<Client, Supplier<CompletableFuture<?>>> job;
        private Client client;
        private boolean idle;

        Worker(String name, int restMillis, Function<Client, Supplier<CompletableFuture<?>>> job) {
            this.name = name;
            this.restMillis = restMillis;
            this.job = job;
        }

        void start() {
            client = newClient(name);
            repeat(job.apply(client));
        }

        private void repeat(Supplier<CompletableFuture<?>> work) {
            idle = faults.areOver();
            if (!idle) {
                client.process().after(loop.millis(restMillis / 300.0, restMillis), () -> {
                    Future<?> unused = work.get().whenComplete((done, failure) -> {
                        if (failure == null) {
                            repeat(work);
                        } else {
                            loop.fail(failure.getCause() == null ? failure : failure.getCause());
                        }
                    });
                });
            }
        }

        boolean die() {
            client.process().kill();
            start();
            return true;
        }
    }
}
