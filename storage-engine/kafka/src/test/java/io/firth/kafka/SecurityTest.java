package io.firth.kafka;

import static io.firth.kafka.TestKafka.PATIENCE;
import static io.firth.kafka.TestKafka.assertFails;
import static io.firth.kafka.TestKafka.bytes;
import static io.firth.kafka.TestKafka.send;
import static io.firth.kafka.TestKafka.values;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ObjectArrays;
import io.firth.client.Connection;
import io.firth.client.rpc.Operations;
import io.firth.kafka.wire.KafkaPort;
import io.firth.server.ServerOptions;
import io.firth.server.security.PasswordHash;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.Authority;
import io.firth.testing.FreePorts;
import io.firth.wire.Threads;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** TLS, logins, grants, quotas and listeners are those of the other ports. */
class SecurityTest {
    private static final String PASSWORD = "pä:ss";
    private static Authority authority;
    private static TestKafka kafka;
    private static Connection root;
    private static int outside;

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        authority = new Authority(folder);
        Path passwords = Files.writeString(
                folder.resolve("passwords"),
                Stream.of("carol", "dave")
                        .map(user -> user + ":" + PasswordHash.of(PASSWORD, 1000))
                        .collect(joining("\n")));
        outside = FreePorts.next();
        Map<String, String> options = authority.serverOptions(passwords);
        options.put(ServerOptions.LISTEN.forColumn("outside").name(), "127.0.0.1:" + outside);
        kafka = new TestKafka(1, options);
        root = Connection.open(kafka.addresses(0), authority.issue("client.tls.", "root"));
    }

    @AfterEach
    void closeClients() throws Exception {
        kafka.afterEach(null);
    }

    @AfterAll
    static void stop() {
        root.close();
        kafka.close();
    }

    private static String[] tls(String... more) {
        return ObjectArrays.concat(
                new String[] {
                    "security.protocol=SSL", "ssl.truststore.type=PEM", "ssl.truststore.location=" + authority.file()
                },
                more,
                String.class);
    }

    private static String[] login(String user, String password, String... more) {
        return ObjectArrays.concat(
                tls(
                        "security.protocol=SASL_SSL",
                        "sasl.mechanism=PLAIN",
                        "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username=\"%s\" password=\"%s\";"
                                .formatted(user, password)),
                more,
                String.class);
    }

    private static String topicFor(String principal, String right) {
        String topic = root.admin()
                .createTable(
                        TablePath.parse(TestKafka.name()),
                        TableDefinition.of(io.firth.spec.Topics.RECORD.toArray(Field[]::new)))
                .path()
                .name();
        new Operations(root.cluster()).grant(principal, right, "default." + topic);
        return topic;
    }

    @Test
    void aPasswordGivesItsUsersGrantsAndNoMore() {
        String writable = topicFor("carol", "write");
        String readable = topicFor("carol", "read");
        String hidden = topicFor("dave", "read");
        Producer<byte[], byte[]> producer = kafka.producer(login("carol", PASSWORD));
        Admin admin = kafka.admin(login("carol", PASSWORD));
        send(producer, writable, null, "v");
        assertThat(values(kafka.drain(writable, login("carol", PASSWORD)))).containsExactly("v");
        assertThat(Threads.join(admin.listTopics().names()))
                .contains(writable, readable)
                .doesNotContain(hidden);
        for (String topic : List.of(readable, hidden, "absent")) {
            assertFails(
                    TopicAuthorizationException.class,
                    "",
                    () -> send(kafka.producer(login("carol", PASSWORD)), topic, null, "v"));
        }
        assertFails(
                TopicAuthorizationException.class,
                "",
                () -> Threads.join(admin.deleteTopics(List.of(writable)).all()));
        assertFails(
                TopicAuthorizationException.class,
                "",
                () -> Threads.join(admin.createTopics(List.of(new NewTopic("mine", 1, (short) 1)))
                        .all()));
        assertFails(
                SaslAuthenticationException.class,
                "wrong",
                () -> Threads.join(
                        kafka.admin(login("carol", "guess")).listTopics().names()));
    }

    @Test
    void aRevokeEndsARunningConsumer() {
        String topic = topicFor("dave", "read");
        Consumer<byte[], byte[]> consumer = kafka.consumer(login("dave", PASSWORD));
        consumer.assign(List.of(new TopicPartition(topic, 0)));
        assertThat(consumer.position(new TopicPartition(topic, 0))).isZero();
        new Operations(root.cluster()).revoke("dave", "read", "default." + topic);
        assertFails(TopicAuthorizationException.class, "", () -> consumer.poll(PATIENCE));
    }

    @Test
    void aCertificateNamesItsPrincipalAndNobodyElseGetsIn() throws Exception {
        Map<String, String> files = authority.issue("", "erin");
        String topic = topicFor("erin", "write");
        send(
                kafka.producer(tls(
                        "ssl.keystore.type=PEM",
                        "ssl.keystore.key=" + Files.readString(Path.of(files.get("key"))),
                        "ssl.keystore.certificate.chain=" + Files.readString(Path.of(files.get("certificate"))))),
                topic,
                null,
                "v");
        for (String[] settings : List.of(tls(), new String[0])) {
            assertFails(
                    org.apache.kafka.common.errors.TimeoutException.class,
                    "",
                    () -> kafka.consumer(settings).listTopics(Duration.ofSeconds(1)));
        }
    }

    @Test
    void groupsAndTransactionalIdsAreTheirPrincipals() {
        String topic = topicFor("carol", "write");
        Threads.join(kafka.admin(login("carol", PASSWORD))
                .alterConsumerGroupOffsets("hers", Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(0)))
                .all());
        kafka.producer(login("carol", PASSWORD, "transactional.id=hers")).initTransactions();
        Admin other = kafka.admin(login("dave", PASSWORD));
        assertThat(Threads.join(other.listGroups().all())).isEmpty();
        assertFails(
                GroupAuthorizationException.class,
                "",
                () -> Threads.join(other.deleteConsumerGroups(List.of("hers")).all()));
        assertFails(
                TransactionalIdAuthorizationException.class,
                "",
                () -> kafka.producer(login("dave", PASSWORD, "transactional.id=hers"))
                        .initTransactions());
        new Operations(root.cluster()).grant("dave", "read", "default." + topic);
        assertThat(Threads.join(other.listGroups().all())).hasSize(1);
    }

    @Test
    void aQuotaHoldsTheNextRequestUntilItIsLifted() {
        String topic = topicFor("dave", "write");
        new Operations(root.cluster()).setQuota("dave", "write", "1kb");
        Producer<byte[], byte[]> producer = kafka.producer(login("dave", PASSWORD));
        send(producer, topic, null, "v".repeat(500_000));
        Future<RecordMetadata> next = producer.send(new ProducerRecord<>(topic, 0, null, bytes("v")));
        assertThatThrownBy(() -> next.get(1, TimeUnit.SECONDS))
                .isInstanceOf(java.util.concurrent.TimeoutException.class);
        new Operations(root.cluster()).setQuota("dave", "write", "unlimited");
        assertThat(Threads.join(next).offset()).isEqualTo(1);
    }

    @Test
    void aListenerNamesItsOwnAddresses() {
        Admin admin =
                kafka.admin(login("carol", PASSWORD, "bootstrap.servers=127.0.0.1:" + (outside + KafkaPort.DISTANCE)));
        assertThat(Threads.join(admin.describeCluster().nodes()))
                .map(org.apache.kafka.common.Node::port)
                .containsExactly(outside + KafkaPort.DISTANCE);
    }
}
