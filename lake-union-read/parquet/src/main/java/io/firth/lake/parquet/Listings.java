package io.firth.lake.parquet;

import static java.util.Comparator.comparing;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.proto.LakeFile;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Lists only the partitions that are asked for, and keeps the last listing. Thread-safe. */
final class Listings {
    /** A round asks for one partition after another. After so many of them, one listing of all is cheaper. */
    private static final int MAX_PARTIAL_PER_VERSION = 4;

    private record Listing(
            long version,
            Optional<Set<ByteString>> partitions,
            Set<Integer> bounded,
            ListMultimap<ByteString, LakeFile> files) {
        boolean has(Optional<Set<ByteString>> wanted) {
            return partitions.isEmpty()
                    || wanted.filter(partitions.get()::containsAll).isPresent();
        }
    }

    private final TableSpec table;
    private final TableLog log;
    private @Nullable Listing last;
    private int listingsOfVersion;

    Listings(TableSpec table, TableLog log) {
        this.table = table;
        this.log = log;
    }

    List<LakeFile> files(long version, Set<ByteString> partitions, int[] bounded) throws IOException {
        if (partitions.isEmpty()) {
            return List.of();
        }
        ListMultimap<ByteString, LakeFile> listed = list(version, Optional.of(Set.copyOf(partitions)), bounded);
        return partitions.stream().map(listed::get).flatMap(List::stream).toList();
    }

    Set<ByteString> partitions(long version) throws IOException {
        return list(version, Optional.empty(), new int[0]).keySet();
    }

    private synchronized ListMultimap<ByteString, LakeFile> list(
            long version, Optional<Set<ByteString>> wanted, int[] bounded) throws IOException {
        if (last == null || last.version() != version) {
            listingsOfVersion = 0;
        } else if (last.has(wanted) && last.bounded().containsAll(Ints.asList(bounded))) {
            return last.files();
        }
        Optional<Set<ByteString>> partitions =
                table.partitionColumns().length > 0 && listingsOfVersion++ < MAX_PARTIAL_PER_VERSION
                        ? wanted
                        : Optional.empty();
        List<LakeFile> files = version < 0 ? List.of() : log.files(version, partitions, bounded);
        last = new Listing(
                version,
                partitions,
                Set.copyOf(Ints.asList(bounded)),
                Multimaps.index(
                        files.stream()
                                .map(file -> FileNames.withBucket(table, file))
                                .sorted(comparing(file -> FileNames.of(file.getPath())))
                                .toList(),
                        LakeFile::getPartitionKey));
        return last.files();
    }
}
