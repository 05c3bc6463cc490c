package io.firth.lake.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import io.firth.lake.format.Batches;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.row.Cells;
import io.firth.row.Slice;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.apache.hadoop.fs.Path;
import org.roaringbitmap.RoaringBitmap;

/** Files of deleted positions, in the form that Iceberg specifies. */
public final class PositionDeletes {
    private static final List<Field> COLUMNS =
            List.of(Field.required("file_path", DataType.STRING), Field.required("pos", DataType.BIGINT));
    private static final int FIRST_FIELD_ID = 2147483546;
    private static final StoredField LAYOUT = StoredField.newBuilder()
            .addChildren(StoredField.newBuilder().setName("file_path").setId(FIRST_FIELD_ID))
            .addChildren(StoredField.newBuilder().setName("pos").setId(FIRST_FIELD_ID - 1))
            .build();

    private PositionDeletes() {}

    /** What a {@link LakeFile} says of its deletes: their files' paths. */
    public static ByteString encode(List<String> paths) {
        return ByteString.copyFromUtf8(String.join("\0", paths));
    }

    static List<String> paths(LakeFile file) {
        return Splitter.on('\0')
                .omitEmptyStrings()
                .splitToList(file.getDeletes().toStringUtf8());
    }

    private static ParquetRows open(LakeFolder folder, String path) throws IOException {
        return ParquetRows.byName(folder, LakeFile.newBuilder().setPath(path).build(), COLUMNS);
    }

    public static RoaringBitmap read(LakeFolder folder, LakeFile file) throws IOException {
        byte[] own = file.getPath().getBytes(UTF_8);
        RoaringBitmap positions = new RoaringBitmap();
        for (String path : paths(file)) {
            try (Batches deletes = open(folder, path)) {
                deletes.forEachRow((row, change) -> {
                    Slice target = row.getBytes(0);
                    if (Arrays.equals(
                            own, 0, own.length, target.array(), target.offset(), target.offset() + target.length())) {
                        positions.add(Math.toIntExact(row.getLong(1)));
                    }
                });
            }
        }
        return positions;
    }

    /** Copies a file to a new one, which is about the same data files at other paths. */
    public static LakeFile rewrite(LakeFolder folder, String path, UnaryOperator<String> targets) throws IOException {
        Map<String, byte[]> moved = new HashMap<>();
        try (Batches deletes = open(folder, path);
                ParquetRowWriter writer = newFile(folder)) {
            Cells copy = new Cells(COLUMNS.size());
            deletes.forEachRow((row, change) -> {
                String target = new String(row.getBytes(0).copy(), UTF_8);
                copy.setBytes(
                        0,
                        moved.computeIfAbsent(target, old -> targets.apply(old).getBytes(UTF_8)));
                copy.setLong(1, row.getLong(1));
                writer.write(copy);
            });
            return writer.finish(ByteString.EMPTY);
        }
    }

    private static ParquetRowWriter newFile(LakeFolder folder) throws IOException {
        return new ParquetRowWriter(
                folder,
                new Path(folder.data(), FileNames.DELETES + UUID.randomUUID() + ".parquet"),
                COLUMNS,
                LAYOUT,
                new int[0]);
    }

    public static LakeFile write(LakeFolder folder, LakeFile target, RoaringBitmap positions) throws IOException {
        try (ParquetRowWriter writer = newFile(folder)) {
            Cells row = new Cells(COLUMNS.size());
            row.setBytes(0, target.getPath().getBytes(UTF_8));
            for (int position : positions) {
                row.setLong(1, position);
                writer.write(row);
            }
            return writer.finish(target.getPartitionKey());
        }
    }
}
