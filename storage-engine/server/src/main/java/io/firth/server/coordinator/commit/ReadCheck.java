package io.firth.server.coordinator.commit;

import static io.firth.ErrorCode.WRITE_CONFLICT;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.firth.FirthException;
import io.firth.proto.CommitRecord;
import io.firth.proto.CommitRequest;
import io.firth.proto.Filter;
import io.firth.proto.FindChange;
import io.firth.proto.FoundChange;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Read;
import io.firth.proto.Selection;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds a place in the serial order for one statement. If nothing that it read has changed, that is now. If only its sources have, or
 * rows were appended to a log table that it only appends to, it goes before those writes. That could close a cycle only if another
 * statement must come before it, or if it goes before one that went first itself, so those cases are conflicts too. Not thread-safe.
 */
final class ReadCheck {
    private final MetadataLog<CommitState> metadata;
    private final GroupClient groups;
    private final CommitRequest request;
    private final TableSpec target;
    private final List<Search> searches;

    private static final class Search {
        final Read read;

        /** By bucket id: where it goes on. */
        final Map<Long, Long> next;

        @Nullable
        FoundChange found;

        Search(Read read) {
            this.read = read;
            next = new HashMap<>(read.getEndsMap());
        }
    }

    /** {@code reads} are of tables of this cluster. */
    ReadCheck(
            MetadataLog<CommitState> metadata,
            GroupClient groups,
            CommitRequest request,
            TableSpec target,
            List<Read> reads) {
        this.metadata = metadata;
        this.groups = groups;
        this.request = request;
        this.target = target;
        searches = reads.stream().map(Search::new).toList();
    }

    /**
     * Looks at the writes since the last call, and returns whether the statement goes before some of them. It throws a conflict. The
     * answer only stands if the statement has its turn.
     */
    boolean goesFirst() {
        searches.forEach(this::advance);
        return metadata.peek(state -> {
            long reads = state.history().statementReads(target.id());
            boolean isRead = searches.stream()
                    .anyMatch(search ->
                            search.read.getTableId() == target.id() && search.read.getStatementReads() != reads);
            List<Search> existing = searches.stream()
                    .filter(search -> state.catalog().exists(search.read.getTableId()))
                    .toList();
            // A source that is gone, or in another cluster, is taken to have changed.
            boolean first = existing.size() < request.getReadsCount();
            if (first && isRead) {
                throw conflict(
                        "another statement read that table meanwhile, and one of its sources was replaced or is in another cluster");
            }
            for (Search search : existing) {
                if (search.found != null) {
                    first = true;
                    checkMayGoBefore(state, search.read, search.found, isRead);
                }
            }
            return first;
        });
    }

    private FirthException conflict(String reason) {
        return WRITE_CONFLICT.error(
                "WRITE_CONFLICT: This %s of %s changed nothing, because %s. Run it again.",
                request.getOperation().isEmpty() ? "write" : request.getOperation(), target, reason);
    }

    private void checkMayGoBefore(CommitState state, Read read, FoundChange change, boolean isRead) {
        TableSpec changed = state.catalog().table(read.getTableId());
        boolean commutes = changed.id() != target.id()
                || (!target.keyed()
                        && !request.hasClearing()
                        && !request.getReplaced()
                        && !mayDeleteLaterRows()
                        && change.getKind() != FoundChange.Kind.OVERWRITE);
        if (!commutes || isRead || state.history().lastGoneFirst(changed.id()) > read.getCommit()) {
            throw conflict("rows that it had read from %s were changed meanwhile by %s"
                    .formatted(
                            changed, describe(change, state.history().findRecent(changed.id(), change.getCommit()))));
        }
    }

    /** If it has read its table at several moments, it may have deleted at a later one what was appended after an earlier one. */
    private boolean mayDeleteLaterRows() {
        return CommitRules.rewrites(request)
                && searches.stream()
                                .filter(search -> search.read.getTableId() == target.id())
                                .count()
                        > 1;
    }

    private static String describe(FoundChange change, Optional<CommitRecord> known) {
        return switch (change.getKind()) {
            case DIRECT_WRITE -> "a direct writer";
            case EXPIRED -> "a write that has since expired from the log";
            default ->
                "commit " + change.getCommit()
                        + known.map(commit -> " (%s by %s at %s)"
                                        .formatted(
                                                commit.getOperation().isEmpty() ? "WRITE" : commit.getOperation(),
                                                commit.getPrincipal(),
                                                Instant.ofEpochMilli(commit.getDecidedAt())))
                                .orElse("");
        };
    }

    /** The groups with buckets of its own table that the statement has read, or would have. */
    Set<Integer> groupsReadInTarget() {
        return searches.stream()
                .filter(search -> search.read.getTableId() == target.id())
                .flatMap(search -> searched(search.read).stream())
                .flatMap(searched -> searched.buckets().keySet().stream())
                .collect(toSet());
    }

    /** {@code buckets} are by group. */
    private record Searched(TableSpec table, ListMultimap<Integer, Bucket> buckets) {}

    /** Empty if the table is gone. */
    private Optional<Searched> searched(Read read) {
        record Found(TableSpec table, List<PartitionMeta> partitions) {}
        List<Filter> filters = Lists.transform(read.getSelectionsList(), Selection::getFilter);
        return metadata.peek(state -> state.catalog()
                        .find(read.getTableId())
                        .map(table -> new Found(table, state.partitions().used(table.id()))))
                .map(found -> new Searched(
                        found.table(),
                        Multimaps.index(
                                TablePartitions.buckets(
                                        found.table().at(read.getSchemaId()), found.partitions(), filters),
                                Bucket::group)));
    }

    private void advance(Search search) {
        Read read = search.read;
        Optional<Searched> searched = searched(read);
        if (searched.isEmpty()) {
            return;
        }
        TableSpec table = searched.get().table();
        ListMultimap<Integer, Bucket> buckets = searched.get().buckets();
        Collection<Integer> left = buckets.keySet();
        // Every group is asked even after a change is found, since an overwrite outranks an append.
        do {
            Map<Integer, GroupAnswer> answers = groups.ask(left, group -> {
                FindChange.Builder order = FindChange.newBuilder()
                        .setTable(table.meta())
                        .setSchemaId(read.getSchemaId())
                        .addAllSelections(read.getSelectionsList())
                        .setCommit(read.getCommit());
                buckets.get(group)
                        .forEach(bucket -> order.addRangesBuilder()
                                .setBucket(bucket.id())
                                .setFrom(search.next.getOrDefault(bucket.id(), 0L)));
                return GroupOrder.newBuilder().setFindChange(order);
            });
            for (GroupAnswer answer : answers.values()) {
                answer.getRangesList().forEach(range -> search.next.put(range.getBucket(), range.getFrom()));
                if (answer.hasChange()
                        && (search.found == null || answer.getChange().getKind() == FoundChange.Kind.OVERWRITE)) {
                    search.found = answer.getChange();
                }
            }
            left = Maps.filterValues(answers, GroupAnswer::getUnfinished).keySet();
        } while (!left.isEmpty() && search.found == null);
        // A partition that was spent after the cut may have had changes since it, and its buckets can no longer be
        // asked.
        if (metadata.peek(state -> state.catalog().exists(table.id())
                && state.forgotten().apply(table.id()).getLastNumber() > read.getLastSpent())) {
            search.found =
                    FoundChange.newBuilder().setKind(FoundChange.Kind.EXPIRED).build();
        }
    }
}
