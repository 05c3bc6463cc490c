package io.firth.server.coordinator.catalog;

import static io.firth.ErrorCode.DATABASE_EXISTS;
import static io.firth.ErrorCode.DATABASE_NOT_EMPTY;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.proto.AlterDatabase;
import io.firth.proto.AlterTable;
import io.firth.proto.CreateTable;
import io.firth.proto.DatabaseMeta;
import io.firth.proto.DropDatabase;
import io.firth.proto.InstallTable;
import io.firth.proto.RenameTable;
import io.firth.proto.TableMeta;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Decides the changes to databases and tables. The guards are asked in their order. */
public final class CatalogDecisions {
    private static final int MAX_TABLES = 100_000;
    private static final long STAGED_MILLIS = Duration.ofDays(1).toMillis();

    private final Catalog catalog;
    private final LakeFolders lakes;
    private final LakeChanges lakeChanges;
    private final IdSequence ids;
    private final List<TableGuard> guards;

    public CatalogDecisions(
            Catalog catalog, LakeFolders lakes, LakeChanges lakeChanges, IdSequence ids, List<TableGuard> guards) {
        this.lakeChanges = lakeChanges;
        this.catalog = catalog;
        this.lakes = lakes;
        this.ids = ids;
        this.guards = guards;
    }

    public DatabaseMeta decideCreateDatabase(DatabaseMeta database) {
        String name = database.getName().toLowerCase(Locale.ROOT);
        TableRules.checkName("database", name);
        if (name.equals("sys")) {
            throw INVALID_ARGUMENT.error("The database name 'sys' is reserved.");
        }
        if (catalog.hasDatabase(name)) {
            throw DATABASE_EXISTS.error("Database '%s' exists already.", name);
        }
        return database.toBuilder().setName(name).build();
    }

    public DatabaseMeta decideAlterDatabase(AlterDatabase change) {
        DatabaseMeta.Builder database =
                catalog.database(change.getName()).toBuilder().putAllProperties(change.getSetMap());
        change.getUnsetList().forEach(database::removeProperties);
        return database.build();
    }

    public Catalog.DatabaseDropped decideDropDatabase(DropDatabase change) {
        String name = catalog.database(change.getName()).getName();
        if (name.equals(Catalog.DEFAULT_DATABASE)) {
            throw UNSUPPORTED.error("The database 'default' cannot be dropped.");
        }
        List<TableSpec> contents = catalog.tables().stream()
                .filter(table -> table.path().database().equals(name))
                .toList();
        if (!change.getCascade() && !contents.stream().allMatch(table -> catalog.isStaged(table.id()))) {
            throw DATABASE_NOT_EMPTY.error("Database '%s' has tables. Drop them first, or use CASCADE.", name);
        }
        guards.forEach(guard -> guard.checkLoseNames(contents));
        return new Catalog.DatabaseDropped(name, new Catalog.Dropped(contents));
    }

    /** The first half of deciding a creation: the new table with its id. {@link #decideCreate} is the second. */
    public TableMeta numbered(CreateTable request, long now) {
        TableMeta table = TableRules.check(request.getTable());
        catalog.database(table.getDatabase());
        guards.forEach(guard -> guard.checkCreate(table));
        if (!request.getStaged()) {
            checkFree(new TablePath(table.getDatabase(), table.getName()));
        }
        if (catalog.tables().size() >= MAX_TABLES) {
            throw LIMIT_EXCEEDED.error("The cluster has its limit of %,d tables.", MAX_TABLES);
        }
        TableMeta.Builder numbered = table.toBuilder();
        // A backup's rows and views are in the versions of the columns that the table had.
        if (!table.getRestored() || table.getFormerColumnsCount() == 0) {
            numbered.setRevision(1).setSchemaId(1).clearFormerColumns().clearLastFieldId();
        }
        return numbered.setId(ids.next())
                .clearRulesRevision()
                .clearDroppedAt()
                .clearKeptUntil()
                .clearPurgedAt()
                .clearOnlyCompacted()
                .clearPurgedCommit()
                .clearPurgedRevision()
                .setCreatedAt(now)
                .clearLakeLocation()
                .clearLakeGeneration()
                .clearNextLake()
                .clearFormerLakes()
                .build();
    }

    public Catalog.Created decideCreate(TableMeta numbered, boolean staged) {
        return new Catalog.Created(lakes.located(numbered, true), staged ? numbered.getCreatedAt() + STAGED_MILLIS : 0);
    }

    private void checkFree(TablePath path) {
        if (catalog.find(path).isPresent()) {
            throw TABLE_EXISTS.error("Table %s exists already.", path);
        }
    }

    /** Empty for a table that has its name already. */
    public Optional<Catalog.Installed> decideInstall(InstallTable request) {
        TableSpec table = catalog.table(request.getTableId());
        if (!catalog.isStaged(table.id())) {
            return Optional.empty();
        }
        Optional<TableSpec> replaced = request.getReplace() ? catalog.find(table.path()) : Optional.empty();
        guards.forEach(guard -> guard.checkInstall(table, replaced, request));
        if (replaced.isEmpty()) {
            checkFree(table.path());
        }
        return Optional.of(new Catalog.Installed(
                table, new Catalog.Dropped(replaced.stream().toList())));
    }

    /** The lake stays where it is. */
    public Catalog.Altered decideRename(RenameTable change) {
        TableSpec table = catalog.table(change.getTableId());
        TablePath path = new TablePath(catalog.database(change.getDatabase()).getName(), change.getName());
        TableRules.checkName("table", path.name());
        guards.forEach(guard -> guard.checkLoseNames(List.of(table)));
        checkFree(path);
        return new Catalog.Altered(new TableSpec(table.meta().toBuilder()
                .setDatabase(path.database())
                .setName(path.name())
                .setRevision(table.meta().getRevision() + 1)
                .build()));
    }

    public Catalog.Altered decideAlter(AlterTable change, long now) {
        TableSpec table = catalog.table(change.getTableId());
        TableSpec altered = lakeChanges.decideAlter(table, change, now);
        guards.forEach(guard -> guard.checkAlter(table, altered));
        return new Catalog.Altered(altered);
    }

    public Catalog.Dropped decideDrop(long tableId, boolean force) {
        if (force && catalog.findKept(tableId).isPresent()) {
            return new Catalog.Dropped(catalog.findKept(tableId).stream().toList());
        }
        TableSpec table = catalog.table(tableId);
        guards.forEach(guard -> guard.checkLoseNames(List.of(table)));
        if (!force) {
            guards.forEach(guard -> guard.checkUnforcedDrop(table));
        }
        return new Catalog.Dropped(List.of(table));
    }

    /** The table as it is to be dropped: with its lake at a location of the user's, so that it stays. */
    public TableSpec decideDetach(long tableId) {
        TableSpec table = decideDrop(tableId, false).tables().get(0);
        return new TableSpec(table.meta().toBuilder()
                .putOptions(TableOptions.LAKE_LOCATION.name(), table.meta().getLakeLocation())
                .build());
    }

    /** Drops a table only if it is still staged. */
    public Catalog.Dropped decideAbandon(long tableId) {
        TableSpec table = catalog.table(tableId);
        return new Catalog.Dropped(catalog.isStaged(tableId) ? List.of(table) : List.of());
    }
}
