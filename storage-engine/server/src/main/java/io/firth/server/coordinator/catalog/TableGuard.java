package io.firth.server.coordinator.catalog;

import io.firth.proto.InstallTable;
import io.firth.proto.TableMeta;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;

/** Is asked while a change to the catalog is decided. It refuses by throwing, and changes nothing. */
public interface TableGuard {
    /** The table has no id yet. */
    default void checkCreate(TableMeta table) {}

    default void checkAlter(TableSpec before, TableSpec after) {}

    /** Before a staged table gets its name. */
    default void checkInstall(TableSpec staged, Optional<TableSpec> replaced, InstallTable request) {}

    /** Before tables are dropped or renamed, with force or without. */
    default void checkLoseNames(List<TableSpec> tables) {}

    /** Before a single table is dropped without force. */
    default void checkUnforcedDrop(TableSpec table) {}
}
