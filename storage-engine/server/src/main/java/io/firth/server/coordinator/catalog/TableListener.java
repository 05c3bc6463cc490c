package io.firth.server.coordinator.catalog;

import io.firth.spec.TableSpec;
import java.util.List;

/** Hears of a change to the catalog once it is made, in the same command. It never refuses. */
public interface TableListener {
    /** Also of a staged table. */
    default void created(TableSpec table) {}

    /** Its name, columns or options have changed. */
    default void altered(TableSpec table) {}

    /** The catalog no longer has any of them, and other listeners may have forgotten them too: use {@link PerTable#find}. */
    default void dropped(List<TableSpec> tables) {}
}
