package io.firth.lake.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.lake.contract.LakeTesting;
import io.firth.lake.format.Layouts;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.proto.TableMeta;
import io.firth.row.Cells;
import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.row.LittleEndian;
import io.firth.row.RowView;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.spec.TypeNames;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.testing.TestTables;
import java.io.File;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.example.data.simple.SimpleGroupFactory;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.hadoop.util.HadoopOutputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ParquetFilesTest {
    private static final List<Field> COLUMNS =
            List.of(Field.of("flat", DataType.BINARY), Field.of("nested", DataType.array(DataType.BINARY)));
    private static final StoredField LAYOUT = Layouts.named(COLUMNS);
    private static final MessageType SCHEMA = ParquetSchemas.of(COLUMNS, LAYOUT);

    private LakeFolder folder;
    private Path path;

    @BeforeEach
    void chooseFile(@TempDir File temporary) {
        TableMeta table = TableRules.check(TableRules.toMeta(TestTables.freshPath(), TestTables.KEYED));
        folder = new LakeFolder(
                new TableSpec(
                        table.toBuilder().setLakeLocation(temporary.toString()).build()),
                LakeTesting.HADOOP.get());
        path = new Path(folder.path(), "rows.parquet");
    }

    private static RowView row(byte[] value) {
        return new JavaRow(COLUMNS).of(Row.of(value, List.of(value)));
    }

    @Test
    void pagesAndRowGroupsAreBoundedByTheSizeOfTheirRows() throws IOException {
        try (ParquetRowWriter writer = new ParquetRowWriter(folder, path, COLUMNS, LAYOUT, new int[0])) {
            for (int i = 0; i < 1040; i++) {
                byte[] value = new byte[i < 1000 ? 4 : 1 << 20];
                LittleEndian.setInt(value, 0, i);
                writer.write(row(value));
            }
            writer.finish(ByteString.EMPTY);
        }

        try (ParquetFileReader file = ParquetFileReader.open(HadoopInputFile.fromPath(path, folder.hadoop()))) {
            assertThat(file.getRecordCount()).isEqualTo(1040);
            for (BlockMetaData group : file.getRowGroups()) {
                assertThat(group.getTotalByteSize()).isLessThan(67 << 20);
                for (ColumnChunkMetaData column : group.getColumns()) {
                    assertThat(column.getTotalUncompressedSize()
                                    / file.readOffsetIndex(column).getPageCount())
                            .isLessThan(2 << 20);
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {'x', 0xFF})
    void theWriterKeepsNoLargeValueAsABound(int filler) throws IOException {
        byte[] value = new byte[100_000];
        Arrays.fill(value, (byte) filler);
        BatchBuilder batch = BatchBuilder.lenient(COLUMNS);
        batch.append(row(value));
        RowGroupWriter group = new RowGroupWriter(COLUMNS, SCHEMA);
        group.write(batch.view(), Map.of());

        try (ParquetFileWriter file = new ParquetFileWriter(
                HadoopOutputFile.fromPath(path, folder.hadoop()),
                SCHEMA,
                ParquetFileWriter.Mode.CREATE,
                0,
                0,
                64,
                64,
                true)) {
            file.start();
            group.finish(file);
            file.end(Map.of());

            for (ColumnChunkMetaData column :
                    file.getFooter().getBlocks().get(0).getColumns()) {
                assertThat(column.getStatistics().hasNonNullValue()).isEqualTo(filler == 'x');
                assertThat(column.getStatistics().isNumNullsSet()).isEqualTo(filler == 'x');
                if (filler == 'x') {
                    assertThat(column.getStatistics().getMinBytes()).isEqualTo(Arrays.copyOf(value, 64));
                    assertThat(column.getStatistics().getMaxBytes()).hasSize(64);
                    assertThat(Arrays.compareUnsigned(column.getStatistics().getMaxBytes(), value))
                            .isPositive();
                }
            }
        }
    }

    private ExampleParquetWriter.Builder anotherTool(MessageType schema) {
        return ExampleParquetWriter.builder(path).withConf(folder.hadoop()).withType(schema);
    }

    private ParquetRows read(List<Field> columns) throws IOException {
        return ParquetRows.byName(
                folder, LakeFile.newBuilder().setPath(path.toString()).build(), columns);
    }

    @ParameterizedTest
    @CsvSource({"PARQUET_1_0, GZIP", "PARQUET_2_0, ZSTD", "PARQUET_2_0, SNAPPY", "PARQUET_1_0, UNCOMPRESSED"})
    void thePagesOfAnotherWriterAreReadInTurn(ParquetProperties.WriterVersion version, CompressionCodecName codec)
            throws IOException {
        MessageType schema =
                MessageTypeParser.parseMessageType("message m { required int64 id; optional binary v (STRING); }");
        List<Field> columns = TestTables.KEYED.schema().columns();
        List<Row> expected = new ArrayList<>();
        try (ParquetWriter<Group> writer = anotherTool(schema)
                .withWriterVersion(version)
                .withCompressionCodec(codec)
                .withPageSize(1000)
                .withDictionaryPageSize(2000)
                .withRowGroupSize(20_000L)
                .build()) {
            for (long id = 0; id < 6000; id++) {
                String value = id % 7 == 0 ? null : "value " + (id < 1000 ? id % 5 : id);
                Group row = new SimpleGroupFactory(schema).newGroup().append("id", id);
                writer.write(value == null ? row : row.append("v", value));
                expected.add(Row.of(id, value));
            }
        }

        List<Row> found = new ArrayList<>();
        try (ParquetRows rows = read(columns)) {
            rows.forEachRow((row, change) -> found.add(JavaValues.toRow(columns, row)));
        }
        assertThat(found).isEqualTo(expected);
    }

    @Test
    void aKeyThatHasAPageToItselfIsFoundAfterSkippedPages() throws IOException {
        MessageType schema =
                MessageTypeParser.parseMessageType("message m { required binary v (STRING); required int64 id; }");
        try (ParquetWriter<Group> writer = anotherTool(schema)
                .withDictionaryEncoding(false)
                .withPageSize(80)
                .withMinRowCountForPageSizeCheck(1)
                .withMaxRowCountForPageSizeCheck(1)
                .build()) {
            for (long id = 10; id < 50; id++) {
                writer.write(new SimpleGroupFactory(schema)
                        .newGroup()
                        .append("v", id + "x".repeat(100))
                        .append("id", id));
            }
        }
        int[] key = {1, 0};

        try (ReplacedKeys keys = new ReplacedKeys(folder.table(), key);
                ParquetRows rows = read(folder.table().fields(key))) {
            for (long id : new long[] {12, 45}) {
                keys.add(new JavaRow(folder.table().schema().columns()).of(Row.of(id, id + "x".repeat(100))));
            }
            assertThat(keys.positionsIn(rows).toArray()).containsExactly(2, 35);
        }
    }

    private List<Row> rowsOf(ParquetRows file, List<Field> columns) throws IOException {
        List<Row> found = new ArrayList<>();
        try (file) {
            file.forEachRow((row, change) -> found.add(JavaValues.toRow(columns, row)));
        }
        return found;
    }

    private static StoredField.Builder withId(String name, int id) {
        return StoredField.newBuilder().setName(name).setId(id).setById(true);
    }

    @Test
    void fieldsAreFoundByTheirIdsWhateverTheyWereCalled() throws IOException {
        MessageType schema = MessageTypeParser.parseMessageType(
                "message m { optional int32 a = 1; optional float b = 2; optional group s = 3 { optional int32 dropped = 4; } optional group old (LIST) = 6 { repeated int32 array = 7; } }");
        try (ParquetWriter<Group> writer = anotherTool(schema).build()) {
            Group row = new SimpleGroupFactory(schema).newGroup().append("a", 1).append("b", 2.5f);
            row.addGroup("s").append("dropped", 3);
            row.addGroup("old").append("array", 4).append("array", 5);
            writer.write(row);
        }
        List<Field> columns = List.of(
                Field.of("b", DataType.BIGINT),
                Field.of("a", DataType.DOUBLE),
                Field.of("s", DataType.struct(Field.of("dropped", DataType.INT))),
                Field.of("old", DataType.array(DataType.INT)));
        StoredField layout = StoredField.newBuilder()
                .addChildren(withId("b", 1))
                .addChildren(withId("a", 2))
                .addChildren(withId("s", 3).addChildren(withId("dropped", 5)))
                .addChildren(withId("old", 6).addChildren(withId("element", 7)))
                .build();
        ParquetRows file = new ParquetRows(
                folder, LakeFile.newBuilder().setPath(path.toString()).build(), columns, layout, new Cells(4));
        assertThat(file.isReadByName()).isFalse();
        assertThat(rowsOf(file, columns)).containsExactly(Row.of(1L, 2.5, Row.of((Object) null), List.of(4, 5)));
    }

    @Test
    void aColumnWithANegativeZeroHasNoDictionaryToSkipItBy() throws IOException {
        List<Field> columns = List.of(
                Field.of("d", DataType.DOUBLE), Field.of("f", DataType.FLOAT), Field.of("plain", DataType.DOUBLE));
        try (ParquetRowWriter writer =
                new ParquetRowWriter(folder, path, columns, Layouts.named(columns), new int[0])) {
            writer.write(new JavaRow(columns).of(Row.of(-0.0, -0.0f, 0.0)));
            writer.finish(ByteString.EMPTY);
        }
        try (ParquetFileReader file = ParquetFileReader.open(HadoopInputFile.fromPath(path, folder.hadoop()))) {
            assertThat(file.getRowGroups().get(0).getColumns())
                    .map(ColumnChunkMetaData::hasDictionaryPage)
                    .containsExactly(false, false, true);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "PARQUET_1_0, true, 0",
        "PARQUET_1_0, false, 3",
        "PARQUET_1_0, true, 50",
        "PARQUET_1_0, true, 100",
        "PARQUET_2_0, true, 20"
    })
    void batchesHaveWhatWasWrittenInAnyEncoding(
            ParquetProperties.WriterVersion version, boolean dictionary, int percentNull) throws IOException {
        MessageType schema = MessageTypeParser.parseMessageType(
                "message m { required int64 id; optional int32 small (INTEGER(16,true)); optional float f; optional double d; optional int32 price (DECIMAL(9,2)); optional boolean flag; optional binary text (STRING); optional int32 wider; }");
        List<Field> columns = TypeNames.columns(
                "text STRING, flag BOOLEAN, id BIGINT, missing INT, small SMALLINT, f FLOAT, d DOUBLE, price DECIMAL(9,2), wider BIGINT");
        Random random = new Random(percentNull);
        List<Row> expected = new ArrayList<>();
        try (ParquetWriter<Group> writer = anotherTool(schema)
                .withWriterVersion(version)
                .withDictionaryEncoding(dictionary)
                .withPageSize(3000)
                .withDictionaryPageSize(8000)
                .withRowGroupSize(200_000L)
                .build()) {
            for (long id = 0; id < 20_000; id++) {

                // First runs of one value, then few values, then too many for a dictionary.

                int number = id < 3000 ? (int) id / 700 : random.nextInt(id < 9000 ? 300 : 60_000) - 150;
                String text = "é".repeat(Math.abs(number) % 20) + number;
                Group group = new SimpleGroup(schema).append("id", id);
                if (random.nextInt(100) < percentNull) {
                    expected.add(Row.of(null, null, id, null, null, null, null, null, null));
                } else {
                    group.append("small", (short) number)
                            .append("f", -number / 3f)
                            .append("d", number / 3.0)
                            .append("price", number)
                            .append("flag", number > 0)
                            .append("text", text)
                            .append("wider", number);
                    expected.add(Row.of(
                            text,
                            number > 0,
                            id,
                            null,
                            (short) number,
                            -number / 3f,
                            number / 3.0,
                            BigDecimal.valueOf(number, 2),
                            (long) number));
                }
                writer.write(group);
            }
        }

        List<Row> found = new ArrayList<>();
        try (ParquetRows file = read(columns)) {
            file.map(batch -> batch).forEachRow((row, change) -> found.add(JavaValues.toRow(columns, row)));
        }

        assertThat(found).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBatchOfLargeValuesHasFewRows(boolean dictionary) throws IOException {
        MessageType schema = MessageTypeParser.parseMessageType("message m { optional binary flat; }");
        try (ParquetWriter<Group> writer = anotherTool(schema)
                .withDictionaryEncoding(dictionary)
                .withPageSize(32 << 20)
                .build()) {
            for (int i = 0; i < 3000; i++) {
                writer.write(new SimpleGroup(schema).append("flat", "x".repeat(i < 2900 ? 1 : 200_000)));
            }
        }
        int rows = 0;
        try (ParquetRows file = read(COLUMNS.subList(0, 1))) {
            for (RowBatch batch = file.next(); batch != null; batch = file.next()) {
                rows += batch.rows();
                assertThat(batch.bytesOf(0, batch.rows())).isLessThanOrEqualTo(2L * Limits.BATCH_BYTES);
            }
        }
        assertThat(rows).isEqualTo(3000);
    }
}
