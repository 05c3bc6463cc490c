package io.firth.lake.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.PositionDeletes;
import io.firth.proto.LakeFile;
import io.firth.spec.Locations;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.util.JsonUtil;

/**
 * Makes a table by path, whose folder was moved or copied, name the files that are there. It keeps every snapshot. Manifests and
 * files of deleted positions have paths in them, so they are written anew, and one new version of the metadata switches to them.
 * Iceberg's own rewrite of paths prepares files for copying elsewhere, and its commit refuses a new location. Not thread-safe.
 */
final class IcebergRelocation {
    private final LakeFolder folder;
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
        table = ((HasTableOperations) lake).operations().current();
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
        if (file.get("content").equals(FileContent.POSITION_DELETES.id())
                && folder.files().exists(new Path(moved(path)))) {
            LakeFile deletes = once(path, found -> PositionDeletes.rewrite(folder, found, this::moved));
            file.put("file_path", deletes.getPath());
            file.put("file_size_in_bytes", deletes.getLength());
            // The bounds are of the old paths, and the sizes of the old file.
            List.of("lower_bounds", "upper_bounds", "column_sizes", "split_offsets")
                    .forEach(statistic -> file.put(statistic, null));
        }
    }

    /** Of an Avro file, with its own schema and header, so that what Firth does not know of stays. */
    private LakeFile copy(String path, String prefix, Edit edit) throws IOException {
        Path target = new Path(metadata, prefix + UUID.randomUUID() + ".avro");
        try (InputStream in = folder.files().open(new Path(path));
                DataFileStream<GenericRecord> records = new DataFileStream<>(in, new GenericDatumReader<>());
                DataFileWriter<GenericRecord> writer = new DataFileWriter<>(new GenericDatumWriter<>())) {
            records.getMetaKeys().stream()
                    .filter(key -> !DataFileWriter.isReservedMeta(key))
                    .forEach(key -> writer.setMeta(key, records.getMeta(key)));
            writer.setCodec(CodecFactory.deflateCodec(CodecFactory.DEFAULT_DEFLATE_LEVEL))
                    .create(records.getSchema(), folder.files().create(target, false));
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

    /** As Iceberg commits a table by path: the rename of the next version decides, and the hint follows. */
    private void commit(String json) throws IOException {
        String current = FileNames.of(table.metadataFileLocation());
        String version = Integer.toString(Integer.parseInt(current.substring(1, current.indexOf('.'))) + 1);
        String next = "v" + version + ".metadata.json";
        if (!folder.files().rename(draft(json), new Path(metadata, next))) {
            throw folder.conflict();
        }
        Path hint = new Path(metadata, "version-hint.text");
        folder.files().delete(hint, false);
        folder.files().rename(draft(version), hint);
        folder.files().delete(new Path(metadata, current), false);
        for (TableMetadata.MetadataLogEntry earlier : table.previousFiles()) {
            folder.files().delete(new Path(metadata, FileNames.of(earlier.file())), false);
        }
    }

    private Path draft(String content) throws IOException {
        Path file = new Path(metadata, UUID.randomUUID() + ".temp");
        try (OutputStream out = folder.files().create(file, false)) {
            out.write(content.getBytes(UTF_8));
        }
        return file;
    }
}
