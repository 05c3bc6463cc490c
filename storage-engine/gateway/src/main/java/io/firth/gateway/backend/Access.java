package io.firth.gateway.backend;

import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Comparator.comparing;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.Admin;
import io.firth.client.Connection;
import io.firth.client.kafka.ConsumerGroups;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Connectors;
import io.firth.client.subscribe.SubscriptionCalls;
import io.firth.proto.ClusterStatus;
import io.firth.proto.CommitRequest;
import io.firth.proto.Grant;
import io.firth.proto.Quota;
import io.firth.proto.SubscriptionView;
import io.firth.proto.TableMeta;
import io.firth.server.quota.Budget;
import io.firth.server.quota.Budgets;
import io.firth.server.security.Caller;
import io.firth.spec.FeedPath;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.List;
import java.util.Map;

/**
 * The cluster as one caller may use it. The gateway's connection has a server's rights, so every table and subscription
 * that a request names is found through here. What it grants is checked again before each later step of the request, so
 * a revoke ends the request.
 */
public record Access(Cluster cluster, Budgets budgets, Caller caller, RequestScope request) {
    public Budget budget(Quota.Traffic traffic) {
        return budgets.of(caller, traffic);
    }

    /** The table may be renamed meanwhile, so it goes by the latest name that the connection has seen. */
    private TableSpec whileAllowed(Grant.Right right, TableSpec table) {
        request.require(() -> caller.check(right, cluster.latestKnown(table.id())));
        return table;
    }

    /**
     * The terms of a commit for the caller. The coordinator checks the caller's grants, as it does for a client of its
     * own.
     */
    public CommitRequest.Builder onBehalf() {
        // The coordinator is told only the name, so it cannot see that the password has changed.
        caller.login().run();
        return CommitRequest.newBuilder().setOnBehalfOf(caller.isServer() ? "" : caller.name());
    }

    public TableSpec table(Grant.Right right, TablePath path) {
        if (path.name().contains("$")) {
            throw UNSUPPORTED.error("%s is not a table. A change feed is read through a tail or a subscription.", path);
        }
        caller.check(right, path.database(), path.name());
        return whileAllowed(right, cluster.table(path));
    }

    /** Under the name that it has now, which is what grants go by. */
    public TableSpec table(Grant.Right right, long id) {
        return whileAllowed(right, cluster.table(id, Integer.MAX_VALUE));
    }

    /** Of every database, if the name is empty. By name. */
    public List<TableMeta> tables(String database) {
        return cluster.tables(database).getTablesList().stream()
                .filter(table -> caller.may(Grant.Right.READ, table.getDatabase(), table.getName()))
                .sorted(comparing(TableMeta::getDatabase).thenComparing(TableMeta::getName))
                .toList();
    }

    public List<String> databases() {
        return admin().listDatabases().stream()
                .filter(name -> name.equals("default") || caller.seesInto(name))
                .toList();
    }

    public void createDatabase(String name) {
        caller.check(Grant.Right.ADMIN, name, "");
        admin().createDatabase(name);
    }

    @CanIgnoreReturnValue
    public TableSpec createTable(TablePath path, TableDefinition definition) {
        caller.checkMayCreate(TableRules.toMeta(path, definition));
        return cluster.table(admin().createTable(path, definition).path());
    }

    public void dropTable(TablePath path, boolean force) {
        admin().dropTable(table(Grant.Right.ADMIN, path).path(), force);
    }

    public ClusterStatus status() {
        caller.check(Grant.Right.READ, "", "");
        return TableProblems.addedTo(cluster.status(), cluster);
    }

    /** Those of which the caller may read every topic, and its own that have none yet. */
    public List<ConsumerGroups.Group> consumerGroups() {
        return new ConsumerGroups(cluster)
                .list().stream()
                        .filter(group -> caller.may(Grant.Right.READ, "", "")
                                || (group.partitions().isEmpty()
                                        ? group.stored().principal().equals(caller.name())
                                        : group.partitions().stream()
                                                .allMatch(one -> caller.may(
                                                        Grant.Right.READ,
                                                        one.table().database(),
                                                        one.table().name()))))
                        .toList();
    }

    public void subscribe(String name, String source, Map<String, String> options) {
        FeedPath path = FeedPath.parse(source);
        TableSpec table = table(Grant.Right.READ, path.table());
        caller.checkMaySubscribe(table, options);
        SubscriptionCalls.create(cluster, name, table, path.feed(), options, caller.principalOfJob(""));
    }

    public List<SubscriptionView> subscriptions() {
        return SubscriptionCalls.list(cluster).stream()
                .filter(view -> caller.may(Grant.Right.READ, view.getDatabase(), view.getTable()))
                .toList();
    }

    public SubscriptionView subscription(Grant.Right right, String name, boolean withProgress) {
        SubscriptionView view = SubscriptionCalls.describe(cluster, name, withProgress);
        request.require(() -> caller.checkSubscription(right, name, view.getDatabase(), view.getTable()));
        return view;
    }

    public void unsubscribe(String name, boolean force) {
        new Connection(cluster)
                .subscriptions()
                .delete(
                        subscription(Grant.Right.WRITE, name, false)
                                .getSubscription()
                                .getName(),
                        force);
    }

    public SubscriptionCalls consumer(String subscription, String consumer) {
        return new SubscriptionCalls(
                cluster, subscription(Grant.Right.READ, subscription, false).getSubscription(), consumer);
    }

    public Connectors connectors() {
        caller.check(Grant.Right.ADMIN, "", "");
        return new Connectors(cluster, caller.principalOfJob(""));
    }

    private Admin admin() {
        return new Connection(cluster).admin();
    }
}
