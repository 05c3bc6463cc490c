package io.firth.spec;

import static io.firth.ErrorCode.OFFSET_EXPIRED;

import io.firth.FirthException;
import java.time.Instant;

/** What a purge means for readers of the past. */
public final class Purges {
    private Purges() {}

    public static void checkPlannedAfter(TableSpec table, int plannedRevision) {
        if (plannedRevision < table.meta().getPurgedRevision()) {
            throw OFFSET_EXPIRED.error(
                    "%s was purged after this read was planned, so rows that it needs may be gone. Plan it again.",
                    table);
        }
    }

    public static FirthException forgotten(TableSpec table) {
        return OFFSET_EXPIRED.error(
                "%s was purged at %s, which ended its history before version %d.",
                table,
                Instant.ofEpochMilli(table.meta().getPurgedAt()),
                table.meta().getPurgedCommit());
    }
}
