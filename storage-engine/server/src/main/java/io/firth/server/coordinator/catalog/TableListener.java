package io.firth.server.coordinator.catalog;

import io.firth.spec.TableSpec;
import java.util.List;

/** Hears of a change to the catalog once it is made, in the same command. It never refuses. */
public interface TableListener {
    /** Also of a staged table. */
    default void created(TableSpec table) {}

    /** Its name, columns or options have changed. */
    default void altered(TableSpec table) {}

    /** The catalog no longer has any of them, though it may keep them for UNDROP. It may be heard twice of a table. */
    default void dropped(List<TableSpec> tables) {}

    /** They are gone for good, and not kept for UNDROP. It comes after {@link #dropped}, at once or days later. */
    default void deleted(List<TableSpec> tables) {}
}
