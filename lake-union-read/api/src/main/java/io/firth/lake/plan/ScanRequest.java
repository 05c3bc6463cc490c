package io.firth.lake.plan;

import io.firth.client.read.Cut;
import io.firth.filter.Filters;
import io.firth.proto.Filter;
import io.firth.spec.Option;
import io.firth.spec.TableSpec;
import java.time.Duration;

/** What a scan wants. The columns are ids. */
public record ScanRequest(TableSpec table, int[] columns, Filter filter, Base base, Version version) {
    public static final Option<Duration> LEASE_DURATION = Option.duration("scan.lease.duration", "1s")
            .byDefault("10min")
            .doc(
                    "How long a planned scan stays readable while nothing reads it. Its [lease](../concepts/glossary.md#lease) keeps its data from being deleted for this long.");

    /** Where the rows come from. */
    public enum Base {
        /** The lake and the log, or whatever else has them. */
        ANY,
        LAKE_ONLY,
        /** A keyed table's key-value store. A log table's log, for as long as that has every row. */
        KEYS,
        /** All that is left of a table whose log has lost writes. */
        SALVAGE
    }

    public static ScanRequest everything(TableSpec table) {
        return new ScanRequest(
                table,
                java.util.Arrays.copyOf(
                        table.allColumns(), table.visibleColumns().size()),
                Filters.ALL,
                Base.ANY,
                Version.NOW);
    }

    /** With those of the filter. */
    public int[] readColumns() {
        return TableSpec.union(columns, Filters.columns(filter));
    }

    /** For a read of the present, whose table may have been opened before its columns changed. */
    public void checkColumnsAt(Cut cut) {
        if (!cut.table().hasVersion(table.schemaId())) {
            cut.table()
                    .at(table.schemaId())
                    .conversionFrom(cut.table().schemaId())
                    .checkLosesNone(readColumns());
        }
    }

    public boolean lakeOnly() {
        return base == Base.LAKE_ONLY;
    }

    public boolean salvages() {
        return base == Base.SALVAGE;
    }

    /** Whether it has the table's own rows, which every way of reading the table agrees on. */
    public boolean isOfTable() {
        return !lakeOnly() && !salvages();
    }

    /** To begin a sentence with. */
    public String subject() {
        return (salvages() ? "The salvage of %s" : lakeOnly() ? "The lake of %s alone" : "%s").formatted(table);
    }

    public ScanRequest select(int[] ids) {
        return new ScanRequest(table, ids, filter, base, version);
    }

    public ScanRequest where(Filter also) {
        return new ScanRequest(table, columns, Filters.and(filter, also), base, version);
    }

    public ScanRequest from(Base source) {
        return new ScanRequest(table, columns, filter, source, version);
    }

    public ScanRequest at(Version moment) {
        return new ScanRequest(table, columns, filter, base, moment);
    }
}
