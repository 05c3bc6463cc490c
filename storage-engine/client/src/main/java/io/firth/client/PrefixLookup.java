package io.firth.client;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.client.read.KeyLocator;
import io.firth.client.read.PrefixFetcher;
import io.firth.client.rpc.Cluster;
import io.firth.key.KeyEncoder;
import io.firth.row.JavaValues;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads the current rows that share the first part of a key. Thread-safe. */
public final class PrefixLookup {
    private final Cluster cluster;
    private final TableSpec table;
    private final int[] columns;
    private final KeyLocator locator;

    PrefixLookup(Cluster cluster, TableSpec table, int[] columns) {
        int[] prefix = KeyLocator.prefixOf(table, columns);
        if (!KeyLocator.canLocate(table, columns) || columns.length != prefix.length + table.constantColumns().length) {
            throw INVALID_ARGUMENT.error(
                    "A prefix of %s needs the partition columns %s and the bucket.key %s, and may go on in the order %s, but has %s.",
                    table,
                    table.names(table.partitionColumns()),
                    table.names(table.bucketKey()),
                    table.names(table.storedKey()),
                    table.names(columns));
        }
        this.cluster = cluster;
        this.table = table;
        this.columns = columns;
        locator = new KeyLocator(cluster, table, columns);
    }

    /** Takes the values of the columns that the lookup was made with. The rows come in key order. */
    public List<Row> get(Row prefix) {
        return getAll(List.of(prefix)).get(0);
    }

    /** The rows of each prefix, in the prefixes' order. Far faster than asking for each. */
    public List<List<Row>> getAll(List<Row> prefixes) {
        return locator.read(prefixes, this::fetch);
    }

    private List<List<Row>> fetch(List<KeyLocator.@Nullable Location> locations) {
        int[] prefix = KeyLocator.prefixOf(table, columns);
        KeyEncoder encoder = new KeyEncoder(table.fields(prefix), prefix);
        ListMultimap<KeyLocator.@Nullable Location, Row> found = ArrayListMultimap.create();
        PrefixFetcher.fetch(
                cluster,
                table,
                locations.stream().filter(Objects::nonNull).toList(),
                (bucket, row) -> found.put(
                        new KeyLocator.Location(
                                bucket,
                                UnsafeByteOperations.unsafeWrap(
                                        encoder.encode(row).copy())),
                        JavaValues.toRow(table.schema().columns(), row)));
        return locations.stream()
                .map(location -> List.copyOf(found.get(location)))
                .toList();
    }
}
