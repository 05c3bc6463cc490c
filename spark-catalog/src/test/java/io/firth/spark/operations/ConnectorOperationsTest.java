package io.firth.spark.operations;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.rpc.Connectors;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.spark.testing.TestSpark;
import org.junit.jupiter.api.Test;

/** An embedded node runs no connectors, but keeps them. */
class ConnectorOperationsTest {
    @Test
    void theyManageAConnectorAndSayWhatIsWrong() {
        String create = "CALL sys.create_connector('shop', tables => 'a, b', ";
        assertFails(
                () -> sql(create + "source => 'mysql://app@127.0.0.1/shop', options => 'tls=off, bucket.num=2')"),
                "firth server");
        assertFails(() -> sql(create + "sink => 'mysql://app@127.0.0.1/shop', options => 'tls')"), "NAME=VALUE");
        assertFails(() -> sql(create + "into => 'shop')"), "either");
        new Connectors(TestSpark.cluster("firth"))
                .change(ConnectorChange.newBuilder()
                        .setCreate(ConnectorMeta.newBuilder()
                                .setName("shop")
                                .setUid("0".repeat(32))
                                .setUrl("mysql://app@127.0.0.1/shop")
                                .addTables("a")));

        sql("CALL sys.pause_connector('shop')");
        assertThat(sql("SELECT name, kind, state, lag_ms FROM sys.connectors"))
                .containsExactly("shop|source|PAUSED|null");
        sql("CALL sys.resume_connector('shop', copy => true)");
        assertThat(sql("CALL sys.list_connectors()").get(0)).contains("STARTING");
        assertFails(() -> sql("CALL sys.drop_connector('shop')"), "cannot clean up");
        sql("CALL sys.drop_connector('shop', force => true)");
        assertFails(() -> sql("CALL sys.pause_connector('shop')"), "no connector 'shop'");
    }
}
