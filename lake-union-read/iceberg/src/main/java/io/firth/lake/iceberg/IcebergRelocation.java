package io.firth.lake.iceberg;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.PositionDeletes;
import io.firth.proto.LakeFile;
import io.firth.spec.Locations;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.util.JsonUtil;

/**
 * Makes a table by path, whose folder was moved or copied, name the files that are there. It keeps every snapshot. Manifests and
 * files of deleted positions have paths in them, so they are written anew, and one new version of the metadata switches to them.
 * Iceberg's own rewrite of paths prepares files for copying elsewhere, and its commit refuses a new location. Not thread-safe.
 */
final class IcebergRelocation {
    private final LakeFolder folder;
    private final TableOperations operations;
    private final TableMetadata table;
    private final Path metadata;
    private final Map<String, String> move;
    /** By where it is now: what takes the place of a file. Snapshots share most of them. */
    private final Map<String, LakeFile> rewritten = new HashMap<>();

    private interface Rewrite {
        LakeFile of(String path) throws IOException;
    }

    private interface Edit {
        void apply(GenericRecord record) throws IOException;
    }

    IcebergRelocation(LakeFolder folder, Table lake) {
        this.folder = folder;
        operations = ((HasTableOperations) lake).operations();
        table = operations.current();
        metadata = new Path(folder.path(), "metadata");
        move = Map.of(table.location(), folder.path().toString());
    }

    private String moved(Object path) {
        return Locations.moved(path.toString(), move);
    }

    void run() throws IOException {
        ObjectNode json = (ObjectNode) JsonUtil.mapper().readTree(TableMetadataParser.toJson(table));
        json.put("location", folder.path().toString());
        // Iceberg deletes the files in this list as it commits, and they would be the original's.
        json.remove("metadata-log");
        for (JsonNode snapshot : json.path("snapshots")) {
            LakeFile list = once(snapshot.get("manifest-list").asText(), path -> copy(path, "snap-", this::editListed));
            ((ObjectNode) snapshot).put("manifest-list", list.getPath());
        }
        for (JsonNode file : json.findParents("statistics-path")) {
            ((ObjectNode) file)
                    .put("statistics-path", moved(file.get("statistics-path").asText()));
        }
        table.properties()
                .forEach((name, value) -> json.withObjectProperty("properties").put(name, moved(value)));
        commit(json.toString());
        for (String replaced : rewritten.keySet()) {
            if (Locations.isWithin(replaced, folder.path().toString())) {
                folder.files().delete(new Path(replaced), false);
            }
        }
    }

    private LakeFile once(Object oldPath, Rewrite rewrite) throws IOException {
        String path = moved(oldPath);
        LakeFile file = rewritten.get(path);
        if (file == null) {
            file = rewrite.of(path);
            rewritten.put(path, file);
        }
        return file;
    }

    private void editListed(GenericRecord manifest) throws IOException {
        LakeFile file = once(manifest.get("manifest_path"), path -> copy(path, "", this::editEntry));
        manifest.put("manifest_path", file.getPath());
        manifest.put("manifest_length", file.getLength());
    }

    private void editEntry(GenericRecord entry) throws IOException {
        GenericRecord file = (GenericRecord) entry.get("data_file");
        Object path = file.get("file_path");
        file.put("file_path", moved(path));
        if (file.hasField("referenced_data_file") && file.get("referenced_data_file") != null) {
            file.put("referenced_data_file", moved(file.get("referenced_data_file")));
        }
        // An entry that only records a removal may name a file that has expired.
        if (file.hasField("content")
                && file.get("content").equals(FileContent.POSITION_DELETES.id())
                && file.get("file_format").toString().equalsIgnoreCase("parquet")
                && folder.files().exists(new Path(moved(path)))) {
            LakeFile deletes = once(path, found -> PositionDeletes.rewrite(folder, found, this::moved));
            file.put("file_path", deletes.getPath());
            file.put("file_size_in_bytes", deletes.getLength());
            // The bounds are of the old paths, and the sizes of the old file.
            List.of("lower_bounds", "upper_bounds", "column_sizes", "split_offsets")
                    .forEach(statistic -> file.put(statistic, null));
        }
    }

    private LakeFile copy(String path, String prefix, Edit edit) throws IOException {
        Path target = new Path(metadata, prefix + UUID.randomUUID() + ".avro");
        try (DataFileStream<GenericRecord> records = AvroCopies.open(folder, new Path(path));
                DataFileWriter<GenericRecord> writer = AvroCopies.writerLike(records)) {
            writer.create(records.getSchema(), folder.files().create(target, false));
            for (GenericRecord record : records) {
                edit.apply(record);
                writer.append(record);
            }
        }
        return LakeFile.newBuilder()
                .setPath(target.toString())
                .setLength(folder.files().getFileStatus(target).getLen())
                .build();
    }

    private void commit(String json) throws IOException {
        try {
            operations.commit(table, TableMetadataParser.fromJson(json));
        } catch (CommitFailedException overtaken) {
            throw folder.conflict();
        }
        folder.files().delete(new Path(table.metadataFileLocation()), false);
        for (TableMetadata.MetadataLogEntry earlier : table.previousFiles()) {
            folder.files().delete(new Path(metadata, FileNames.of(earlier.file())), false);
        }
    }
}
