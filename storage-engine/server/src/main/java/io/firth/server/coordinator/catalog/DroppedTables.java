package io.firth.server.coordinator.catalog;

import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static java.util.Comparator.comparingLong;

import com.google.common.math.LongMath;
import io.firth.proto.Change;
import io.firth.proto.RenameTable;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import java.util.List;
import java.util.stream.IntStream;

/** Decides which dropped tables are kept for UNDROP, and which comes back. */
public record DroppedTables(Catalog catalog, LakeFolders lakes) {
    private static final int MAX_KEPT = 10_000;

    /** The same drop, with its tables kept for as long as the change says. A materialized view is made again from its query instead. */
    public Catalog.Dropped keeping(Catalog.Dropped dropped, Change change, long now) {
        List<TableSpec> kept = dropped.tables().stream()
                .filter(table -> change.getKeepMillis() > 0
                        && !change.getPurge()
                        && !table.isView()
                        && catalog.exists(table.id())
                        && !catalog.isStaged(table.id()))
                .map(table -> new TableSpec(table.meta().toBuilder()
                        .setDroppedAt(now)
                        .setKeptUntil(LongMath.saturatedAdd(now, change.getKeepMillis()))
                        .setRevision(table.meta().getRevision() + 1)
                        .build()))
                .toList();
        return new Catalog.Dropped(dropped.tables(), kept);
    }

    /** Those whose time is over, and the oldest of too many. */
    public List<TableSpec> lapsed(long now) {
        List<TableSpec> newestFirst = catalog.keptTables().stream()
                .sorted(comparingLong((TableSpec table) -> table.meta().getDroppedAt())
                        .reversed())
                .toList();
        return IntStream.range(0, newestFirst.size())
                .filter(i -> i >= MAX_KEPT || newestFirst.get(i).meta().getKeptUntil() <= now)
                .mapToObj(newestFirst::get)
                .toList();
    }

    public Catalog.Altered decideUndrop(RenameTable change) {
        TableSpec table = catalog.findKept(change.getTableId())
                .orElseThrow(() -> TABLE_NOT_FOUND.error("The dropped table is no longer kept."));
        TablePath path = new TablePath(catalog.database(change.getDatabase()).getName(), change.getName());
        TableRules.checkName("table", path.name());
        if (catalog.find(path).isPresent()) {
            throw TABLE_EXISTS.error(
                    "Table %s exists already. Bring the dropped one back under another name, with UNDROP TABLE ... AS.",
                    path);
        }
        lakes.checkStillItsOwn(table);
        return new Catalog.Altered(new TableSpec(table.meta().toBuilder()
                .setDatabase(path.database())
                .setName(path.name())
                .clearDroppedAt()
                .clearKeptUntil()
                .setRevision(table.meta().getRevision() + 1)
                .build()));
    }
}
