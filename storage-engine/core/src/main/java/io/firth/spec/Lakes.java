package io.firth.spec;

import static io.firth.ErrorCode.OFFSET_EXPIRED;

import com.google.common.collect.ImmutableList;
import io.firth.proto.LakeMeta;
import io.firth.proto.TableMeta;
import java.util.List;
import java.util.stream.Stream;

/** The lakes that a table has over its life. Each has a generation, which is also the high part of its snapshots' ids, so those always rise. */
public final class Lakes {
    /** The options that each lake has for itself: which one it is, and those of its format. */
    private static final ImmutableList<Option<?>> OWN_OPTIONS = ImmutableList.of(
            TableOptions.LAKE_ENABLED,
            TableOptions.LAKE_FORMAT,
            TableOptions.LAKE_LOCATION,
            TableOptions.ICEBERG_IDENTIFIER,
            TableOptions.ICEBERG_VERSION,
            TableOptions.DELTA_VECTORS);

    private static final int SNAPSHOT_BITS = 36;

    private Lakes() {}

    /** The one in use. */
    public static LakeMeta of(TableMeta table) {
        LakeMeta.Builder lake =
                LakeMeta.newBuilder().setGeneration(table.getLakeGeneration()).setLocation(table.getLakeLocation());
        OWN_OPTIONS.stream()
                .map(Option::name)
                .filter(table::containsOptions)
                .forEach(name -> lake.putOptions(name, table.getOptionsOrThrow(name)));
        return (table.hasAdoption() ? lake.setAdoption(table.getAdoption()) : lake).build();
    }

    /** The table with this lake in use. */
    public static TableMeta.Builder using(TableMeta table, LakeMeta lake) {
        TableMeta.Builder meta = table.toBuilder()
                .setLakeGeneration(lake.getGeneration())
                .setLakeLocation(lake.getLocation())
                .clearAdoption();
        OWN_OPTIONS.forEach(option -> meta.removeOptions(option.name()));
        return (lake.hasAdoption() ? meta.setAdoption(lake.getAdoption()) : meta).putAllOptions(lake.getOptionsMap());
    }

    /** The table as if it had never had another lake than this. */
    public static TableSpec alone(TableMeta table, LakeMeta lake) {
        return new TableSpec(
                using(table, lake).clearNextLake().clearFormerLakes().build());
    }

    /** Former, present and next. */
    public static List<LakeMeta> all(TableMeta table) {
        return Stream.concat(table.getFormerLakesList().stream(), Stream.of(of(table), table.getNextLake()))
                .filter(lake -> !lake.getLocation().isEmpty())
                .toList();
    }

    /** As {@link #alone}, for the lake that a plan was made on. */
    public static TableSpec atGeneration(TableSpec table, int generation) {
        return all(table.meta()).stream()
                .filter(lake -> lake.getGeneration() == generation)
                .findAny()
                .map(lake -> alone(table.meta(), lake))
                .orElseThrow(() -> OFFSET_EXPIRED.error(
                        "%s no longer has the lake that the read was planned on. Plan it again.", table));
    }

    /** {@code id} is the lake's own. */
    public static long snapshotId(int generation, long id) {
        return id < 0 ? id : ((long) generation << SNAPSHOT_BITS) + id;
    }

    public static int generationOf(long snapshotId) {
        return (int) (snapshotId >> SNAPSHOT_BITS);
    }

    public static long idWithinLake(long snapshotId) {
        return snapshotId & ((1L << SNAPSHOT_BITS) - 1);
    }
}
