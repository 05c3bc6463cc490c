package io.firth.server.coordinator.catalog;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.LAKE_CONFLICT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.collect.Iterables;
import io.firth.FirthException;
import io.firth.proto.AlterTable;
import io.firth.proto.LakeMeta;
import io.firth.proto.SeamReport;
import io.firth.proto.TableMeta;
import io.firth.spec.Lakes;
import io.firth.spec.Locations;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * Decides how a table gets another lake, or none. A lake that has rows stays in use until a worker has copied them to the next one. It
 * then becomes a former lake, for as long as a reader may need it.
 */
public final class LakeChanges {
    /** What it needs to know of the other features. */
    public interface Readers {
        /** Whether the lake has had a round. */
        boolean hasSeam(long tableId);

        /** Whether the lake may have rows that the servers no longer do. */
        boolean isOnlyCopy(TableSpec table);

        /** The oldest lake snapshot that a hold needs, or {@link Long#MAX_VALUE}. */
        long oldestHeld(long tableId, long now);
    }

    private static final Duration LEAST_STAY = Duration.ofMinutes(10);
    private static final int MAX_FORMER = 16;

    private final Catalog catalog;
    private final LakeFolders folders;
    private final Readers readers;

    public LakeChanges(Catalog catalog, LakeFolders folders, Readers readers) {
        this.catalog = catalog;
        this.folders = folders;
        this.readers = readers;
    }

    /** A change builds on the lake that was last asked for. */
    TableSpec decideAlter(TableSpec table, AlterTable change, long now) {
        TableMeta before = table.meta();
        if (before.hasNextLake() && change.getColumnChangesCount() + change.getRestoreSchemaId() > 0) {
            throw IN_USE.error("The columns of %s cannot be changed while its lake is being copied.", table);
        }
        TableSpec wanted = before.hasNextLake() ? spec(Lakes.using(before, before.getNextLake())) : table;
        if (before.hasNextLake() && givesUp(table, wanted, new TableSpec(Alterations.altered(wanted, change, now)))) {
            return decideAlter(spec(before.toBuilder().clearNextLake()), change, now);
        }
        TableSpec asked = new TableSpec(Alterations.altered(wanted, change, now));
        if (!table.hasLake() || isSameLake(asked, wanted)) {
            TableSpec located = folders.located(asked.meta(), Alterations.changesColumns(change));
            return before.hasNextLake()
                    ? spec(keeping(located.meta(), before).setNextLake(Lakes.of(located.meta())))
                    : located;
        }
        if (!folders.isOfLaterProtocol()) {
            throw INVALID_OPTION.error("The lake of %s cannot be changed until every server is upgraded.", table);
        }
        if (before.getFormerLakesCount() >= MAX_FORMER) {
            throw LIMIT_EXCEEDED.error(
                    "%s still keeps %d former lakes for their readers. Wait until one has gone.", table, MAX_FORMER);
        }
        TableMeta fresh = asked.meta().toBuilder()
                .setLakeGeneration(asked.meta().getRevision())
                .clearLakeLocation()
                .clearAdoption()
                .clearNextLake()
                .build();
        boolean hasRows = readers.hasSeam(table.id()) || before.hasAdoption();
        if (!asked.get(TableOptions.LAKE_ENABLED)) {
            checkNothingIsLost(table, new TableSpec(fresh));
            return spec(hasRows ? fresh.toBuilder().addFormerLakes(former(before, now)) : fresh.toBuilder());
        }
        if (asked.find(TableOptions.LAKE_LOCATION)
                .filter(location -> Locations.isWithin(location, before.getLakeLocation()))
                .isPresent()) {
            throw INVALID_OPTION.error(
                    "The new lake of %s needs a folder of its own. Set table.datalake.location in the same statement.",
                    table);
        }
        TableSpec next = folders.located(fresh, true);
        return hasRows ? spec(keeping(fresh, before).setNextLake(Lakes.of(next.meta()))) : next;
    }

    /** Setting the format back is enough, since one statement cannot also unset the location that came with it. */
    private static boolean givesUp(TableSpec table, TableSpec wanted, TableSpec asked) {
        return isSameLake(asked, table)
                || (asked.get(TableOptions.LAKE_FORMAT) == table.get(TableOptions.LAKE_FORMAT)
                        && asked.get(TableOptions.LAKE_FORMAT) != wanted.get(TableOptions.LAKE_FORMAT)
                        && asked.find(TableOptions.LAKE_LOCATION).equals(wanted.find(TableOptions.LAKE_LOCATION)));
    }

    private static TableSpec spec(TableMeta.Builder meta) {
        return new TableSpec(meta.build());
    }

    private static TableMeta.Builder keeping(TableMeta altered, TableMeta before) {
        return Lakes.using(altered, Lakes.of(before));
    }

    private static boolean isSameLake(TableSpec a, TableSpec b) {
        return a.get(TableOptions.LAKE_ENABLED).equals(b.get(TableOptions.LAKE_ENABLED))
                && a.get(TableOptions.LAKE_FORMAT) == b.get(TableOptions.LAKE_FORMAT)
                && a.find(TableOptions.LAKE_LOCATION).equals(b.find(TableOptions.LAKE_LOCATION))
                && a.find(TableOptions.ICEBERG_IDENTIFIER).equals(b.find(TableOptions.ICEBERG_IDENTIFIER));
    }

    private static LakeMeta former(TableMeta table, long now) {
        return Lakes.of(table).toBuilder().setLeftAt(now).build();
    }

    private void checkNothingIsLost(TableSpec table, TableSpec without) {
        if (readers.isOnlyCopy(table)) {
            throw onlyCopy(table);
        }
        if (!table.keyed() && without.logRetention().isPresent()) {
            throw INVALID_OPTION.error(
                    "The lake of %s cannot be turned off, since table.log.ttl would then delete its rows. Set that to 0 too.",
                    table);
        }
    }

    public static FirthException onlyCopy(TableSpec table) {
        return INVALID_OPTION.error(
                "The lake of %s cannot be turned off, since it has rows that are nowhere else. Copy the table with CREATE TABLE ... AS SELECT.",
                table);
    }

    /** {@code floors} are by bucket id. */
    public Catalog.Altered decideSwitch(SeamReport report, Map<Long, Long> floors, long now) {
        TableSpec table = catalog.table(report.getTableId());
        TableMeta before = table.meta();
        boolean joinsLog = floors.entrySet().stream()
                .allMatch(floor -> floor.getValue() <= report.getEndsOrDefault(floor.getKey(), 0));
        if (!before.hasNextLake()
                || before.getNextLake().getGeneration() != Lakes.generationOf(report.getSnapshotId())
                || !joinsLog) {
            throw LAKE_CONFLICT.error("The lake of %s was changed while its rows were copied.", table);
        }
        return new Catalog.Altered(spec(Lakes.using(before, before.getNextLake())
                .clearNextLake()
                .addFormerLakes(former(before, now))
                .setRevision(before.getRevision() + 1)));
    }

    /** The tables that have a former lake which nothing needs any more, without it. */
    public List<Catalog.Altered> withoutLapsed(long now) {
        List<Catalog.Altered> altered = new ArrayList<>();
        for (TableSpec table :
                Iterables.filter(catalog.tables(), one -> one.meta().getFormerLakesCount() > 0)) {
            // A log table's past is read from its lake.
            long stay = Collections.max(List.of(
                            LEAST_STAY,
                            table.get(TableOptions.LAKE_RETENTION),
                            table.keyed() ? Duration.ZERO : table.logRetention().orElse(Duration.ZERO)))
                    .toMillis();
            LakeMeta oldest = table.meta().getFormerLakes(0);
            if (now - oldest.getLeftAt() >= stay
                    && Lakes.generationOf(readers.oldestHeld(table.id(), now)) > oldest.getGeneration()) {
                altered.add(new Catalog.Altered(spec(table.meta().toBuilder()
                        .removeFormerLakes(0)
                        .setRevision(table.meta().getRevision() + 1))));
            }
        }
        return altered;
    }
}
