package io.firth.kafka.coordinator;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.UNKNOWN_VERSION;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.Admin;
import io.firth.client.Connection;
import io.firth.client.PrefixLookup;
import io.firth.client.kafka.ConsumerGroups;
import io.firth.client.kafka.StoredGroup;
import io.firth.client.kafka.StoredOffset;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Owners;
import io.firth.commit.RefusalMessages;
import io.firth.proto.CommitRequest;
import io.firth.proto.Property;
import io.firth.proto.PropertyUpdate;
import io.firth.row.JavaRow;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.Topics;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.kafka.common.protocol.Errors;

/**
 * The tables of groups, offsets and transactions, under one claim. Once another node has claimed them, nothing more is
 * written under this one. Thread-safe.
 */
final class StateStore {
    private static final String VERSION = "kafka.state.version";
    private static final String CURRENT_VERSION = "1";
    private static final String CLAIM = "claim";
    private static final Map<TablePath, TableDefinition> DEFINITIONS = ImmutableMap.of(
            StoredGroup.TABLE,
            StoredGroup.DEFINITION,
            StoredOffset.TABLE,
            StoredOffset.DEFINITION,
            StoredTransaction.TABLE,
            StoredTransaction.DEFINITION);

    /** The changes of one commit. */
    final class Changes {
        private final StagedCommit commit;
        private final CommitRequest.Builder terms = CommitRequest.newBuilder().setOperation("KAFKA");

        private Changes(StagedCommit commit) {
            this.commit = commit;
        }

        void put(TablePath path, Row row) {
            write(path, row, ChangeType.INSERT);
        }

        /** The row has all columns. */
        void delete(TablePath path, Row row) {
            write(path, row, ChangeType.DELETE);
        }

        private void write(TablePath path, Row row, ChangeType change) {
            commit.writer(table(path)).write(new JavaRow(table(path).schema().columns()).of(row), change);
        }

        /** Takes in an open commit that producers have staged records in. */
        void include(long commitId) {
            terms.addTogetherBuilder()
                    .setCommitId(commitId)
                    .addAttemptsBuilder()
                    .setAttempt(Topics.PRODUCED_ATTEMPT)
                    .setUncounted(true);
        }
    }

    private final Cluster cluster;
    private final Map<TablePath, TableSpec> tables;
    private final long claim;
    private final PrefixLookup offsetsByGroup;
    private volatile boolean doubted;

    /**
     * It makes the tables if they are not there. All that was committed under earlier claims can be read once it
     * returns.
     */
    StateStore(Cluster cluster) {
        this.cluster = cluster;
        tables = Maps.toMap(DEFINITIONS.keySet(), path -> open(cluster, path));
        claim = 1
                + cluster.property(table(StoredGroup.TABLE).id(), CLAIM)
                        .map(Property::getNumber)
                        .orElse(0L);
        try (StagedCommit commit = new StagedCommit(cluster)) {
            tables.values().forEach(commit::begin);
            commit.commit(
                    CommitRequest.newBuilder().setOperation("KAFKA").addProperties(claim(PropertyUpdate.Test.NEXT)));
        }
        offsetsByGroup = new Connection(cluster).table(StoredOffset.TABLE).newPrefixLookup("group");
    }

    static boolean exists(Cluster cluster) {
        return cluster.findTable(StoredGroup.TABLE).isPresent();
    }

    private static TableSpec open(Cluster cluster, TablePath path) {
        if (cluster.findTable(path).isEmpty()) {
            Admin admin = new Connection(cluster).admin();
            if (!admin.listDatabases().contains(path.database())) {
                admin.createDatabase(path.database());
            }
            admin.createTable(
                    path,
                    requireNonNull(DEFINITIONS.get(path))
                            .withOption(TableOptions.LOG_TTL.name(), "1h")
                            .withOption(VERSION, CURRENT_VERSION));
        }
        TableSpec table = cluster.table(path);
        if (!table.meta().getPropertiesOrDefault(VERSION, "").equals(CURRENT_VERSION)) {
            throw UNKNOWN_VERSION.error("%s was made by a newer Firth, or by hand.", table);
        }
        return table;
    }

    private TableSpec table(TablePath path) {
        return requireNonNull(tables.get(path));
    }

    private PropertyUpdate claim(PropertyUpdate.Test test) {
        return PropertyUpdate.newBuilder()
                .setTest(test)
                .setProperty(Property.newBuilder()
                        .setOwner(Owners.table(table(StoredGroup.TABLE).id()))
                        .setName(CLAIM)
                        .setNumber(claim))
                .setRefusal(RefusalMessages.of(IN_USE.error("Another server coordinates Kafka's clients.")))
                .build();
    }

    Cluster cluster() {
        return cluster;
    }

    /** After a failure nobody knows what is stored, so the store is given up, unless it is one of {@code certain}. */
    void write(Set<ErrorCode> certain, Consumer<Changes> changes) {
        if (doubted) {
            throw Errors.NOT_COORDINATOR.exception();
        }
        try (StagedCommit commit = new StagedCommit(cluster)) {
            Changes made = new Changes(commit);
            changes.accept(made);
            commit.commit(made.terms.addProperties(claim(PropertyUpdate.Test.SAME)));
        } catch (FirthException e) {
            if (!certain.contains(e.code())) {
                doubted = true;
            }
            throw e;
        }
    }

    void write(Consumer<Changes> changes) {
        write(Set.of(), changes);
    }

    boolean isDoubted() {
        return doubted;
    }

    List<StoredOffset> offsetsOf(String group) {
        try {
            return Lists.transform(offsetsByGroup.get(Row.of(group)), StoredOffset::of);
        } catch (FirthException e) {
            if (e.code() == ErrorCode.TABLE_NOT_FOUND) {
                doubted = true;
            }
            throw e;
        }
    }

    void scan(TablePath path, Consumer<Row> rows) {
        ConsumerGroups.scan(cluster, path, rows);
    }
}
