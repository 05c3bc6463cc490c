package io.firth.server.coordinator.commit;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.filter.Filters;
import io.firth.proto.CommitRequest;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.Read;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.spec.TableSpec;
import io.firth.spec.UserProperties;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** What the coordinator's leader asks of a commit's request before it does any work for it. */
public final class CommitRules {
    public static final int MAX_ID_CHARS = 1024;

    /** The refusals that end a commit. After any other its writer may ask again. */
    static final Set<ErrorCode> ABORTING = EnumSet.of(
            ErrorCode.WRITE_CONFLICT, ErrorCode.DUPLICATE_KEY, ErrorCode.INVALID_ROW, ErrorCode.COMMIT_ABORTED);

    /** Of an operation, and of a property that has no owner. */
    private static final int MAX_NAME_CHARS = 64;

    private CommitRules() {}

    /** One for each table that a commit changes. */
    public static List<CommitRequest> parts(CommitRequest request) {
        return request.getCommitId() == 0
                ? List.of()
                : ImmutableList.copyOf(Iterables.concat(List.of(request), request.getTogetherList()));
    }

    /** Not those of other clusters, or of tables that have been dropped since. */
    public static List<Read> readsHere(Catalog catalog, CommitRequest request) {
        return request.getReadsList().stream()
                .filter(read -> catalog.find(read.getTableId())
                        .filter(table -> table.meta().getUid().equals(read.getTableUid()))
                        .isPresent())
                .toList();
    }

    /** {@code tables} are those of the request's parts. */
    static void check(CommitRequest request, List<TableSpec> tables, List<Read> reads, CommitGuard guard) {
        if (request.getOperation().length() > MAX_NAME_CHARS
                || request.getPropertiesList().stream()
                        .map(PropertyUpdate::getProperty)
                        .anyMatch(given -> given.getName().length()
                                > (given.getOwner().isEmpty() ? MAX_NAME_CHARS : MAX_ID_CHARS))) {
            throw LIMIT_EXCEEDED.error(
                    "A txnAppId may have %,d characters, and a commit's other names %d.", MAX_ID_CHARS, MAX_NAME_CHARS);
        }
        if (tables.stream().map(TableSpec::id).distinct().count() < tables.size()
                || (tables.size() > 1 && !reads.isEmpty())) {
            throw INVALID_ARGUMENT.error("A commit of several tables has each once, and has read none.");
        }
        List<CommitRequest> parts = parts(request);
        if (parts.stream().anyMatch(CommitRequest::hasLayout)
                && (parts.size() > 1
                        || request.getAttemptsCount() + request.getWrittenPartitionsCount() > 0
                        || request.hasClearing())) {
            throw INVALID_ARGUMENT.error("A commit that changes a table's buckets changes nothing else.");
        }
        for (int i = 0; i < parts.size(); i++) {
            TableSpec table = tables.get(i);
            guard.check(table, i == 0 ? request : CommitRequest.getDefaultInstance());
            if (UserProperties.isAppendOnly(table)
                    && (rewrites(parts.get(i))
                            || (parts.get(i).hasClearing()
                                    && !parts.get(i).getClearing().getRetention()))) {
                throw UNSUPPORTED.error(
                        "%s takes only new rows, because its %s is true.", table, UserProperties.APPEND_ONLY);
            }
            for (int column : Filters.columns(parts.get(i).getClearing().getMatching())) {
                if (!Ints.contains(
                        table.at(parts.get(i).getClearing().getSchemaId()).constantColumns(), column)) {
                    throw INVALID_ARGUMENT.error("Only whole partitions of %s can be overwritten.", table);
                }
            }
        }
    }

    /** Whether it updates or deletes single rows. */
    static boolean rewrites(CommitRequest part) {
        return part.getAttemptsList().stream()
                .anyMatch(attempt -> attempt.getRowsDeleted() + attempt.getRowsUpdated() > 0);
    }
}
