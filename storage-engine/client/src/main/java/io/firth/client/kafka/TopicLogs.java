package io.firth.client.kafka;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.proto.TableMeta;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog;
import io.firth.spec.Topics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Finds topics, and where their partitions begin and end. */
public final class TopicLogs {
    private TopicLogs() {}

    /** {@code end} is the offset after the last record. */
    public record Span(long start, long end) {}

    public static Optional<TableSpec> find(Cluster cluster, String topic) {
        return Topics.tablesFor(topic).stream()
                .flatMap(path -> cluster.findTable(path).stream())
                .filter(table -> Topics.nameOf(table).equals(Optional.of(topic)))
                .findFirst();
    }

    /** Those of the tables that are topics. */
    public static SortedMap<String, TableSpec> byName(List<TableMeta> tables) {
        SortedMap<String, TableSpec> topics = new TreeMap<>();
        tables.stream()
                .map(TableSpec::new)
                .forEach(table -> Topics.nameOf(table)
                        .ifPresent(name -> topics.merge(
                                name, table, (one, other) -> one.path().equals(Topics.escaped(name)) ? one : other)));
        return topics;
    }

    /** For some of the partitions, in their order. The cut has at least their buckets. */
    public static List<Span> spans(Cut cut, List<Integer> partitions) {
        TopicLog log = new TopicLog(cut.view());
        Map<Long, Cut.Entry> entries = Maps.uniqueIndex(cut.buckets(), Cut.Entry::id);
        return partitions.stream()
                .map(partition -> {
                    long start = Long.MAX_VALUE;
                    long end = log.closedEnd(partition);
                    for (TopicLog.Stretch stretch : log.stretches(partition)) {
                        Cut.Entry entry =
                                requireNonNull(entries.get(stretch.bucket().id()));
                        long first = stretch.inPartition(entry.visibleStart());
                        end = stretch.inPartition(entry.end());
                        start = first < end ? Math.min(start, first) : start;
                    }
                    return new Span(Math.min(start, end), end);
                })
                .toList();
    }

    /** By partition. */
    public static List<Span> spans(Cut cut) {
        return spans(
                cut,
                IntStream.range(0, new TopicLog(cut.view()).partitions())
                        .boxed()
                        .toList());
    }
}
