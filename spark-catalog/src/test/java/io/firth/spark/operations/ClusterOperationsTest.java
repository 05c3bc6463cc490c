package io.firth.spark.operations;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.client.Connection;
import io.firth.server.DataFolder;
import io.firth.spark.testing.TestSpark;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The procedures and system tables of an operator. */
class ClusterOperationsTest {
    @Test
    void anOperatorSeesTheServersAndTagsRebalancesAndGrants() {
        sql("CALL sys.add_server_tag(1, 'permanent_offline')");
        assertThat(sql("SELECT id, alive, tag, coordinator, replicas, leaders FROM sys.servers"))
                .containsExactly("1|true|PERMANENT_OFFLINE|true|4|4");
        assertFails(() -> sql("CALL sys.rebalance('REPLICA_DISTRIBUTION')"), "Add a server");
        sql("CALL sys.remove_server_tag('1', 'PERMANENT_OFFLINE')");
        assertFails(() -> sql("CALL sys.rebalance('RACK_AWAR')"), "RACK_AWARE");
        sql("CALL sys.rebalance('rack_aware, LEADER_DISTRIBUTION')");
        assertThat(sql("CALL sys.list_rebalance()"))
                .singleElement()
                .asString()
                .contains("COMPLETED", "RACK_AWARE,LEADER_DISTRIBUTION");
        assertThat(sql("CALL sys.cancel_rebalance()"))
                .singleElement()
                .asString()
                .contains("COMPLETED");

        sql("CALL sys.grant('alice', 'read', 'Sales.Orders')");
        assertThat(sql("SELECT * FROM sys.grants")).containsExactly("alice|read|sales.orders");
        sql("CALL sys.revoke('alice', 'read', 'sales.orders')");
        assertThat(sql("SELECT * FROM sys.grants")).isEmpty();

        assertThatThrownBy(() -> sql("CALL sys.set_quota('alice', 'read', '10mb')"))
                .hasMessageContaining("would limit nobody");
        assertThat(sql("SELECT * FROM sys.quotas")).isEmpty();
    }

    @Test
    void aSubscriptionIsListedAndOnlyGoesWithItsTableByPurge() {
        sql("CREATE TABLE subscribed AS SELECT * FROM range(7)");
        try (Connection connection = Connection.open(
                DataFolder.addressIn(TestSpark.FOLDER.resolve("data")).orElseThrow())) {
            connection.subscriptions().create("listed", "subscribed$changelog", Map.of("ackTimeout", "5s"));
        }
        String listing =
                "SELECT source, size(consumers), backlog, options['ackTimeout'], created_at <= now() FROM sys.subscriptions WHERE name = 'listed'";
        assertThat(sql(listing)).containsExactly("default.subscribed$changelog|0|7|5s|true");

        assertFails(() -> sql("DROP TABLE subscribed"), "[listed]");
        assertFails(() -> sql("REPLACE TABLE subscribed AS SELECT 1 AS other"), "[listed]");
        assertThat(sql("SELECT count(id) FROM subscribed")).containsExactly("7");
        sql("DROP TABLE subscribed PURGE");
        assertThat(sql(listing)).isEmpty();
    }
}
