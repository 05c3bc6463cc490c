package io.firth.node;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import io.firth.FirthException;
import io.firth.client.Delivery;
import io.firth.client.RecordId;
import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.DeadLetterTable;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.client.write.RowWriter;
import io.firth.proto.BucketRange;
import io.firth.proto.RecordRange;
import io.firth.proto.SubscriptionMeta;
import io.firth.row.JavaRow;
import io.firth.server.subscription.DeadLetterSink;
import io.firth.spec.SubscriptionOptions;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Copies the records that a subscription has given up on to its {@link DeadLetterTable}. */
record DeadLetterWriter(Cluster cluster, Clock clock) implements DeadLetterSink {
    /** Returns what is durable in the table, with the offsets between that have no record of their own. */
    @Override
    public Moved write(SubscriptionMeta subscription, List<RecordRange> ranges) {
        Instant now = clock.instant();
        TableSpec source =
                cluster.spec(cluster.describe(subscription.getTableId()).getTable());
        TableSpec target = DeadLetterTable.prepare(
                cluster, SubscriptionOptions.DEAD_LETTER_TABLE.get(subscription.getOptionsMap()), source);
        List<Field> columns = DeadLetterTable.columns(source);
        int[] ids = target.resolve("The source", Lists.transform(columns, Field::name));
        int[] copied = source.resolve(
                "The source",
                Lists.transform(columns.subList(DeadLetterTable.OWN.size(), columns.size()), Field::name));
        RowWriter writer = RowWriter.direct(cluster, target, ids);
        JavaRow view = new JavaRow(columns);

        RecordFetcher.Fetched fetched = new RecordFetcher(cluster).read(source, subscription.getFeed(), ranges);
        List<RecordId> written = new ArrayList<>();
        FirthException refusal = null;
        for (Delivery record : Delivery.of(fetched.records())) {
            Row row = record.row();
            Stream<Object> own = Stream.of(
                    subscription.getName(),
                    record.id().toString(),
                    Ascii.toLowerCase(record.changeType().name()),
                    record.attempt(),
                    now);
            try {
                writer.write(
                        view.of(Row.of(Stream.concat(own, Arrays.stream(copied).mapToObj(row::get))
                                .toArray())),
                        ChangeType.INSERT);
                written.add(record.id());
            } catch (FirthException e) {
                // A record that is too large there must not hold up the others.
                refusal = e;
            }
        }
        writer.flush();
        if (written.isEmpty() && refusal != null) {
            throw refusal;
        }
        List<BucketRange> done = new ArrayList<>(fetched.skipped());
        done.addAll(RecordId.ranges(written));
        return new Moved(done, written.size());
    }
}
