package io.firth.node.access;

import static io.firth.node.access.Need.DATABASE_ADMIN;
import static io.firth.node.access.Need.READ;
import static io.firth.node.access.Need.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.ConditionalWrite;
import io.firth.client.KeyLookup;
import io.firth.client.LogScanner;
import io.firth.client.Subscriber;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.client.write.StagedCommit;
import io.firth.lake.Plan;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.proto.CommitRequest;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import io.firth.testing.TestCluster;
import java.time.Duration;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** The Java client's handles, each opened in the first half and used in the second. */
final class ClientWays {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    private ClientWays() {}

    private static Table orders(Visitor visitor) {
        visitor.says(Shop.ORDERS);
        return visitor.java.table(Shop.PATH);
    }

    static StagedCommit staged(Visitor visitor) {
        visitor.says(Shop.ORDERS);
        StagedCommit commit = new StagedCommit(visitor.java.cluster());
        TableSpec table = visitor.java.cluster().table(Shop.PATH);
        commit.writer(table).write(new JavaRow(table.schema().columns()).of(Shop.NEW_ROW), ChangeType.INSERT);
        commit.flush();
        return commit;
    }

    static List<Way> all() {
        return List.of(
                Way.of("UpsertWriter", WRITE, (shop, visitor) -> {
                    UpsertWriter writer = orders(visitor).newUpsertWriter();
                    return () -> {
                        try (writer) {
                            writer.upsert(Shop.NEW_ROW);
                        }
                    };
                }),
                Way.of("StagedCommit", WRITE, (shop, visitor) -> {
                    StagedCommit commit = staged(visitor);
                    return () -> commit.commit(CommitRequest.newBuilder());
                }),
                Way.of("ConditionalWrite", WRITE, (shop, visitor) -> {
                    ConditionalWrite write = orders(visitor).newConditionalWrite();
                    assertThat(write.get(Row.of(7L))).isEmpty();
                    write.put(Shop.NEW_ROW);
                    return () -> {
                        try (write) {
                            write.commit();
                        }
                    };
                }),
                Way.of("KeyLookup", READ, (shop, visitor) -> {
                    KeyLookup lookup = orders(visitor).newLookup();
                    return () -> assertThat(lookup.get(Row.of(1L))).isPresent();
                }),
                Way.of("SplitReader", READ, (shop, visitor) -> {
                    UnionTable table =
                            UnionTable.open(visitor.java, orders(visitor).path());
                    Plan plan = table.scan().plan();
                    return () -> {
                        try (plan;
                                BufferAllocator memory = new RootAllocator()) {
                            assertThat(TestCluster.read(
                                            table.schema(), plan.splits(), new SplitReader(visitor.java, memory)))
                                    .contains(Row.of(1L, "old"));
                        }
                    };
                }),
                Way.of("LogScanner", READ, (shop, visitor) -> {
                            LogScanner scanner = orders(visitor).scanLog().open();
                            // It asks for the next records before it returns these.
                            assertThat(scanner.poll(PATIENCE)).isNotEmpty();
                            return () -> {
                                try (scanner) {
                                    shop.writeLate();
                                    assertThat(scanner.poll(PATIENCE)).isNotEmpty();
                                }
                            };
                        })
                        .leftOpen(),
                Way.of("Subscriber", READ, (shop, visitor) -> {
                            Subscriber subscriber = visitor.java.subscriptions().join("sold");
                            return () -> {
                                try (subscriber) {
                                    shop.writeLate();
                                    assertThat(subscriber.poll(1, PATIENCE)).isNotEmpty();
                                }
                            };
                        })
                        .leftOpen(),
                Way.of("Dead letters", DATABASE_ADMIN, (shop, visitor) -> {
                    visitor.says(Shop.ORDERS);
                    visitor.java.subscriptions().create(Shop.PICKY, Shop.ORDERS, Shop.WITH_DEAD_LETTERS);
                    return shop::setAsideALateRow;
                }));
    }
}
