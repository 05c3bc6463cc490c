package io.firth.spec;

import static io.firth.ErrorCode.OFFSET_EXPIRED;

import io.firth.FirthException;
import java.time.Duration;
import java.time.Instant;

/** What a purge means for readers of the past. */
public final class Purges {
    private static final Duration ERASING = Duration.ofHours(1);

    private Purges() {}

    /** Whether a purge may still be going through the table's files, and would miss a copy of them. */
    public static boolean mayBeErasing(TableSpec table, long now) {
        return !table.meta().getOnlyCompacted() && table.meta().getPurgedAt() >= now - ERASING.toMillis();
    }

    public static void checkPlannedAfter(TableSpec table, int plannedRevision) {
        if (plannedRevision < table.meta().getPurgedRevision()) {
            throw OFFSET_EXPIRED.error(
                    "%s was purged after this read was planned, so rows that it needs may be gone. Plan it again.",
                    table);
        }
    }

    public static FirthException forgotten(TableSpec table) {
        return OFFSET_EXPIRED.error(
                "%s was %s at %s, which ended its history before version %d.",
                table,
                table.meta().getOnlyCompacted() ? "compacted" : "purged",
                Instant.ofEpochMilli(table.meta().getPurgedAt()),
                table.meta().getPurgedCommit());
    }
}
