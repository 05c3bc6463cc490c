package io.firth.spark.races;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.spark.errors.SparkErrors;
import io.firth.spark.races.SerialOrder.Operation;
import io.firth.spark.races.SerialOrder.Outcome;
import io.firth.spark.races.SerialOrder.Version;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;

/** Statements, a stream, direct writers and conditional writes race on two small tables, and record a history for {@link SerialOrder}. */
public final class Races {
    /** The keys below this always have a row, so a statement can name the version that it saw. The next two come and go. */
    private static final int LASTING_KEYS = 5;

    private final SparkSession spark;
    private final Connection connection;
    private final List<String> tables;
    private final String feed;
    private final long seed;
    private final AtomicLong statements = new AtomicLong();
    private final SerialOrder history = new SerialOrder();

    public Races(SparkSession spark, Connection connection, String name, long seed) {
        this.spark = spark;
        this.connection = connection;
        this.seed = seed;
        tables = List.of(name + "_a", name + "_b");
        feed = name + "_feed";
        String columns = " (k INT, writer STRING, replaced STRING, saw STRING) ";
        for (String table : tables) {
            spark.sql("CREATE TABLE " + table + columns + "TBLPROPERTIES ('primary.key' = 'k', 'bucket.num' = '3')");
            spark.sql("INSERT INTO %s SELECT id, 'first', '', '' FROM range(%s)".formatted(table, LASTING_KEYS));
        }
        spark.sql("CREATE TABLE " + feed + columns + "TBLPROPERTIES ('bucket.num' = '1')");
    }

    public long committedStatements() {
        return statements.get();
    }

    public long refusedStatements() {
        return history.count(Outcome.REFUSED);
    }

    /** Each client rests for up to {@code pause} between its operations. */
    public void run(Path checkpoint, Duration pause, BooleanSupplier wanted) throws Exception {
        ResumingStream stream = new ResumingStream(() -> spark.readStream()
                .table(feed)
                .writeStream()
                .option("checkpointLocation", checkpoint.toString())
                .toTable(tables.get(0)));
        List<Consumer<Client>> kinds = List.of(
                Client::statement,
                Client::statement,
                Client::statement,
                Client::writeDirectly,
                Client::feedTheStream,
                Client::writeConditionally);
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            List<Future<?>> clients = new ArrayList<>();
            for (Consumer<Client> kind : kinds) {
                Client client = new Client(clients.size());
                clients.add(threads.submit(() -> {
                    while (wanted.getAsBoolean()) {
                        kind.accept(client);
                        stream.resumeIfRefused();
                        Thread.sleep(client.random.nextLong(pause.toMillis()));
                    }
                    return client;
                }));
            }
            for (Future<?> client : clients) {
                client.get();
            }
            stream.catchUp();
        } finally {
            threads.shutdownNow();
            stream.close();
        }
    }

    private final class Client {
        final int number;
        final Random random;
        String previous = SerialOrder.ABSENT;
        int operations;

        Client(int number) {
            this.number = number;
            random = new Random(seed * 100 + number);
        }

        private String anyTable() {
            return tables.get(random.nextInt(2));
        }

        private Table open(String table) {
            return connection.table(new TablePath("default", table));
        }

        /** {@code work} is given the operation's id. */
        @CanIgnoreReturnValue
        private Outcome perform(boolean blind, List<String> mustWrite, Consumer<String> work) {
            String id = "c" + number + "." + operations++;
            Outcome outcome = Outcome.COMMITTED;
            try {
                work.accept(id);
            } catch (Exception e) {
                ErrorCode code = e instanceof FirthException failure ? failure.code() : ErrorCode.INTERNAL;
                if (code == ErrorCode.WRITE_CONFLICT && !blind) {
                    outcome = Outcome.REFUSED;
                } else if (code == ErrorCode.OUTCOME_UNKNOWN || PassingRefusals.explain(e)) {
                    outcome = Outcome.UNKNOWN;
                } else {
                    throw e;
                }
            }
            history.add(new Operation(id, blind, mustWrite, previous, outcome));
            previous = outcome == Outcome.COMMITTED ? id : previous;
            return outcome;
        }

        private static String versions(String table, String where) {
            return "(SELECT concat_ws(',', collect_list(concat('%s.', k, '=', writer))) FROM %1$s WHERE %s)"
                    .formatted(table, where);
        }

        void statement() {
            String table = anyTable();
            int key = random.nextInt(LASTING_KEYS);
            int passing = LASTING_KEYS + random.nextInt(2);
            List<String> one = List.of(table + "." + key);
            List<String> all = IntStream.range(0, LASTING_KEYS)
                    .mapToObj(k -> table + "." + k)
                    .toList();
            String own = versions(table, "k = " + key);
            switch (random.nextInt(7)) {
                case 0 ->
                    sql(
                            all,
                            "UPDATE %s SET writer = '{id}', replaced = writer, saw = %s"
                                    .formatted(table, versions(table, "k < " + LASTING_KEYS)));
                // It reads a key that it does not write, perhaps of the other table.
                case 1, 2 ->
                    sql(
                            one,
                            "UPDATE %s SET writer = '{id}', replaced = writer, saw = concat(%s, ',', %s) WHERE k = %s"
                                    .formatted(
                                            table,
                                            own,
                                            versions(anyTable(), "k = " + random.nextInt(LASTING_KEYS)),
                                            key));
                case 3 -> sql(List.of(), """
                        MERGE INTO %s t USING (SELECT %s AS k) s ON t.k = s.k
                        WHEN MATCHED AND t.writer LIKE '%%0' THEN DELETE
                        WHEN MATCHED THEN UPDATE SET writer = '{id}', replaced = t.writer, saw = ''
                        WHEN NOT MATCHED THEN INSERT (k, writer, replaced, saw) VALUES (s.k, '{id}', '-', '')""".formatted(table, passing));
                case 4 -> sql(List.of(), "DELETE FROM %s WHERE k = %s".formatted(table, passing));
                case 5 ->
                    sql(
                            one,
                            "INSERT INTO %s SELECT k, '{id}', writer, %s FROM %1$s WHERE k = %s"
                                    .formatted(table, own, key));
                default ->
                    perform(true, one, id -> run("INSERT INTO %s VALUES (%s, '%s', '', '')".formatted(table, key, id)));
            }
        }

        private void sql(List<String> mustWrite, String statement) {
            if (perform(false, mustWrite, id -> run(statement.replace("{id}", id))) == Outcome.COMMITTED) {
                statements.incrementAndGet();
            }
        }

        private void run(String statement) {
            try {
                spark.sql(statement);
            } catch (RuntimeException e) {
                SparkErrors.throwIfTranslated(e);
                throw e;
            }
        }

        void writeDirectly() {
            String table = anyTable();
            int key = random.nextInt(LASTING_KEYS + 2);
            boolean deletes = key >= LASTING_KEYS && random.nextBoolean();
            perform(true, deletes ? List.of() : List.of(table + "." + key), id -> {
                try (UpsertWriter writer = open(table).newUpsertWriter()) {
                    if (deletes) {
                        writer.delete(Row.of(key));
                    } else {
                        writer.upsert(Row.of(key, id, "", ""));
                    }
                }
            });
        }

        void feedTheStream() {
            int key = random.nextInt(LASTING_KEYS + 2);
            // Its rows reach the table later, and several in one commit.
            previous = SerialOrder.ABSENT;
            perform(true, List.of(tables.get(0) + "." + key), id -> {
                try (AppendWriter writer = open(feed).newAppendWriter()) {
                    writer.append(Row.of(key, id, "", ""));
                }
            });
        }

        void writeConditionally() {
            String table = anyTable();
            int key = random.nextInt(LASTING_KEYS);
            int other = random.nextInt(LASTING_KEYS);
            perform(
                    false,
                    List.of(table + "." + key),
                    id -> open(table).readModifyWrite(write -> {
                        List<Object> writers = write.getAll(List.of(Row.of(key), Row.of(other))).stream()
                                .map(row -> row.orElseThrow().get(1))
                                .toList();
                        write.put(Row.of(
                                key,
                                id,
                                writers.get(0),
                                "%s.%s=%s,%1$s.%s=%s".formatted(table, key, writers.get(0), other, writers.get(1))));
                        return id;
                    }));
        }
    }

    public List<String> violations() {
        Map<String, List<Version>> versions = new HashMap<>();
        for (String table : tables) {
            for (org.apache.spark.sql.Row record : spark.sql(
                            "SELECT k, writer, replaced, saw, _change_type FROM `%s$changelog` WHERE _change_type != 'update_before' ORDER BY _log_offset"
                                    .formatted(table))
                    .collectAsList()) {
                versions.computeIfAbsent(table + "." + record.getInt(0), absent -> new ArrayList<>())
                        .add(
                                record.getString(4).equals("delete")
                                        ? new Version(SerialOrder.ABSENT, "", Map.of())
                                        : new Version(
                                                record.getString(1), record.getString(2), parse(record.getString(3))));
            }
        }
        return history.violations(versions);
    }

    /** It fails if one statement has seen two versions of a key. */
    private static Map<String, String> parse(String saw) {
        return Arrays.stream(saw.split(","))
                .filter(entry -> !entry.isEmpty())
                .distinct()
                .map(entry -> entry.split("="))
                .collect(Collectors.toMap(entry -> entry[0], entry -> entry[1]));
    }
}
