package io.firth.lake.iceberg;

import java.util.function.Consumer;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.encryption.EncryptionManager;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/**
 * Checks what a commit builds on inside each of Iceberg's attempts, which replace the metadata atomically.
 *
 * @param complete is given the attempt's snapshot, whose files are written and not yet the table's
 */
record FencedOperations(TableOperations table, Consumer<TableMetadata> check, Consumer<Snapshot> complete)
        implements TableOperations {
    @Override
    public void commit(TableMetadata base, TableMetadata metadata) {
        check.accept(base);
        complete.accept(metadata.currentSnapshot());
        table.commit(base, metadata);
    }

    @Override
    public TableMetadata current() {
        return table.current();
    }

    @Override
    public TableMetadata refresh() {
        TableMetadata latest = table.refresh();
        check.accept(latest);
        return latest;
    }

    @Override
    public FileIO io() {
        return table.io();
    }

    @Override
    public EncryptionManager encryption() {
        return table.encryption();
    }

    @Override
    public String metadataFileLocation(String name) {
        return table.metadataFileLocation(name);
    }

    @Override
    public LocationProvider locationProvider() {
        return table.locationProvider();
    }

    @Override
    public TableOperations temp(TableMetadata uncommitted) {
        return table.temp(uncommitted);
    }
}
