package io.firth.lake.iceberg;

import io.firth.lake.format.ExistingLake;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeTable;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.ParquetLake;
import io.firth.proto.Adoption;
import io.firth.spec.Locations;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;

/** Opens Iceberg lakes. */
public final class IcebergFormat implements LakeFormat {
    @Override
    public TableOptions.Lake kind() {
        return TableOptions.Lake.ICEBERG;
    }

    @Override
    public LakeTable open(TableSpec table, Configuration hadoop) {
        LakeFolder folder = new LakeFolder(table, hadoop);
        return new ParquetLake(folder, new IcebergLog(folder));
    }

    /** The place is a folder, or a table's name in one of the user's catalogs. */
    @Override
    public ExistingLake inspect(String place, List<String> key, Configuration hadoop) throws IOException {
        boolean byPath = place.startsWith("/") || Locations.isUri(place);
        Table lake = byPath ? byPath(place, FileSystems.configure(hadoop, place)) : inCatalog(place, hadoop);
        String location = byPath ? place : lake.location();
        if (!Locations.folder(lake.location()).equals(Locations.folder(location))) {
            throw ExistingLake.refusal(place, "its metadata names the files at " + lake.location());
        }
        for (String property : List.of("encryption.key-id", TableProperties.WRITE_METADATA_LOCATION)) {
            if (lake.properties().containsKey(property)) {
                throw ExistingLake.refusal(place, "it has the property '" + property + "'");
            }
        }
        List<Field> columns = lake.schema().columns().stream()
                .map(column -> IcebergTypes.column(column, place))
                .toList();
        Map<String, String> options = byPath ? Map.of() : Map.of(TableOptions.ICEBERG_IDENTIFIER.name(), place);
        Snapshot current = lake.currentSnapshot();
        return new ExistingLake(
                new TableDefinition(
                        new Schema(columns),
                        IcebergPartitions.identityColumns(lake.spec()),
                        options,
                        lake.properties().getOrDefault("comment", "")),
                location,
                Adoption.newBuilder()
                        .setSnapshotId(IcebergLog.versionOf(current))
                        .setPublicId(current == null ? -1 : current.snapshotId())
                        .build());
    }

    private Table byPath(String location, Configuration hadoop) throws IOException {
        Path folder = FileSystems.path(location);
        FolderOperations operations = new FolderOperations(folder, hadoop);
        if (operations.current() != null) {
            return new BaseTable(operations, location);
        }
        if (FileSystems.list(folder.getFileSystem(hadoop), new Path(folder, "metadata"))
                .isEmpty()) {
            throw ExistingLake.absent(kind(), location);
        }
        throw ExistingLake.refusal(
                location,
                "a catalog knows which of its versions is current. Give its name there, as catalog.namespace.table, in place of the location");
    }

    private Table inCatalog(String identifier, Configuration hadoop) {
        List<String> name = TableOptions.ICEBERG_IDENTIFIER.parse(identifier);
        try {
            return IcebergCatalogs.named(name.get(0), hadoop)
                    .loadTable(TableIdentifier.of(name.subList(1, name.size()).toArray(String[]::new)));
        } catch (NoSuchTableException absent) {
            throw ExistingLake.absent(kind(), identifier);
        }
    }

    /** Iceberg's own writers change a name that Avro would not take, so Firth's files do too. */
    @Override
    public String storedName(String name) {
        return AvroSchemaUtil.makeCompatibleName(name);
    }
}
