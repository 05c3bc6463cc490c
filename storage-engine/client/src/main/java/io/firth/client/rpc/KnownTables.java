package io.firth.client.rpc;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.firth.proto.TableMeta;
import io.firth.spec.TableSpec;
import java.util.Optional;

/** The newest metadata that a connection has seen of each table. Thread-safe. */
final class KnownTables {
    private static final int MAX_TABLES = 1024;

    private final Cache<Long, TableSpec> byId =
            CacheBuilder.newBuilder().maximumSize(MAX_TABLES).build();

    Optional<TableSpec> find(long id) {
        return Optional.ofNullable(byId.getIfPresent(id));
    }

    /** Resolves exactly this metadata, and remembers it unless a later revision is known. */
    TableSpec learn(TableMeta meta) {
        TableSpec table = byId.getIfPresent(meta.getId());
        if (table != null && table.meta().equals(meta)) {
            return table;
        }
        TableSpec given = new TableSpec(meta);
        // Servers go by the revision that is kept here, so a late answer must not lower it.
        byId.asMap()
                .merge(
                        meta.getId(),
                        given,
                        (kept, other) -> kept.meta().getUid().equals(meta.getUid())
                                        && kept.meta().getRevision() > meta.getRevision()
                                ? kept
                                : other);
        return given;
    }
}
