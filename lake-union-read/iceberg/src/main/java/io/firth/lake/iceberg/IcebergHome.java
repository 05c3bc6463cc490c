package io.firth.lake.iceberg;

import io.firth.lake.parquet.LakeFolder;
import io.firth.spec.Locations;
import io.firth.spec.TableOptions;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;

/** Where an Iceberg table's current metadata is recorded: in its folder, or in the user's catalog. Thread-safe. */
final class IcebergHome {
    private final LakeFolder folder;
    /** A catalog's name, a namespace and a table's name. Empty for a table by path. */
    private final List<String> name;

    private @Nullable Table table;
    private @Nullable FolderOperations byPath;

    IcebergHome(LakeFolder folder) {
        this.folder = folder;
        name = folder.table().find(TableOptions.ICEBERG_IDENTIFIER).orElse(List.of());
    }

    Optional<String> identifier() {
        return name.isEmpty() ? Optional.empty() : Optional.of(String.join(".", name));
    }

    private Catalog catalog() {
        return IcebergCatalogs.named(name.get(0), folder.hadoop());
    }

    private TableIdentifier inCatalog() {
        return TableIdentifier.of(name.subList(1, name.size()).toArray(String[]::new));
    }

    /** As it is now. */
    synchronized Optional<Table> load() throws IOException {
        if (name.isEmpty()) {
            byPath = byPath == null ? new FolderOperations(folder.path(), folder.hadoop()) : byPath;
            return byPath.refresh() == null
                    ? Optional.empty()
                    : Optional.of(new BaseTable(byPath, folder.path().toString()));
        }
        if (table != null) {
            table.refresh();
            return Optional.of(table);
        }
        try {
            Table found = catalog().loadTable(inCatalog());
            if (!isInPlace(found)) {
                throw folder.diverged(String.join(".", name) + " is another table, at " + found.location()
                        + "; drop it from its catalog");
            }
            table = found;
            return Optional.of(found);
        } catch (NoSuchTableException absent) {
            checkNotMoved();
            return Optional.empty();
        } catch (RuntimeException e) {
            checkNotMoved();
            throw e;
        }
    }

    /** A catalog's entry names the old folder. Each kind of catalog fails in its own way then, so the folder itself is asked. */
    private void checkNotMoved() {
        writtenAt().filter(place -> !isHere(place)).ifPresent(place -> {
            throw folder.diverged(
                    "its lake was moved or copied from %s, where %s still has it, and a lake in a catalog cannot move. Run the data folder at its old path"
                            .formatted(place, String.join(".", name)));
        });
    }

    /** The location that a metadata file in the folder has. Empty if there is none, or none can be read. */
    private Optional<String> writtenAt() {
        try (FileIO files = new HadoopFileIO(folder.hadoop())) {
            return Stream.of(folder.files().listStatus(new Path(folder.path(), "metadata")))
                    .map(file -> file.getPath().toString())
                    .filter(file -> file.endsWith(".metadata.json"))
                    .findAny()
                    .map(file -> TableMetadataParser.read(files, file).location());
        } catch (IOException | RuntimeException unreadable) {
            return Optional.empty();
        }
    }

    /** As it was last loaded or committed, which takes no request. */
    synchronized Optional<Table> loaded() throws IOException {
        if (byPath != null && byPath.current() != null) {
            return Optional.of(new BaseTable(byPath, folder.path().toString()));
        }
        return table != null ? Optional.of(table) : load();
    }

    /** As {@link #loaded}. */
    Table existing() throws IOException {
        Table lake = loaded().orElseThrow(() -> folder.diverged("the lake is gone"));
        if (!isInPlace(lake)) {
            throw folder.diverged("the lake still names the files at " + lake.location()
                    + ", from where it was moved; its next round mends that");
        }
        return lake;
    }

    /** False for a folder that was moved or copied, since Iceberg's paths are absolute. */
    boolean isInPlace(Table lake) {
        return isHere(lake.location());
    }

    private boolean isHere(String location) {
        return Locations.folder(location).equals(Locations.folder(folder.path().toString()));
    }

    void create(org.apache.iceberg.Schema schema, PartitionSpec partitioning, Map<String, String> properties)
            throws IOException {
        String location = folder.path().toString();
        try {
            if (name.isEmpty()) {
                new FolderOperations(folder.path(), folder.hadoop())
                        .commit(null, TableMetadata.newTableMetadata(schema, partitioning, location, properties));
            } else {
                createNamespace(inCatalog().namespace());
                catalog().createTable(inCatalog(), schema, partitioning, location, properties);
            }
        } catch (AlreadyExistsException | CommitFailedException e) {
            throw folder.conflict();
        }
    }

    private void createNamespace(Namespace namespace) {
        if (catalog() instanceof SupportsNamespaces namespaces && !namespaces.namespaceExists(namespace)) {
            namespaces.createNamespace(namespace);
        }
    }
}
