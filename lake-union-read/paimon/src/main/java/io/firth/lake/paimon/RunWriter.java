package io.firth.lake.paimon;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import io.firth.batch.ColumnData;
import io.firth.batch.RowBatch;
import io.firth.lake.format.BatchJoiner;
import io.firth.lake.parquet.DataFileWriter;
import io.firth.proto.LakeFile;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.SpecialFields;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowKind;

/** Writes rows that come in key order as a sorted run of a keyed bucket. Unless it is finished, closing it deletes the files. Not thread-safe. */
final class RunWriter implements Closeable {
    /** Says whether a row is a delete, which only the files of level 0 have. */
    static final Field VALUE_KIND = Field.required(SpecialFields.VALUE_KIND.name(), DataType.TINYINT);

    private static final Field SEQUENCE = Field.required(SpecialFields.SEQUENCE_NUMBER.name(), DataType.BIGINT);

    /** What Paimon needs to know of a file that its footer does not say. */
    private static final class Contents {
        final BinaryRow firstKey;
        BinaryRow lastKey;
        long deletes;

        Contents(BinaryRow firstKey) {
            this.firstKey = firstKey;
            lastKey = firstKey;
        }
    }

    private final TableSpec table;
    private final PartitionFiles files;
    private final int[] key;
    private final long sequence;
    private final FileSource source;
    private final DataFileWriter writer;
    private final BatchJoiner pending;
    private final List<Contents> contents = new ArrayList<>();

    /** A run has each key once, so all of its rows can have one sequence number. */
    RunWriter(TableSpec table, PartitionFiles files, int[] key, long sequence, FileSource source) {
        this.table = table;
        this.files = files;
        this.key = key;
        this.sequence = sequence;
        this.source = source;
        List<Field> columns = table.schema().columns();
        List<DataField> fields = new ArrayList<>(files.lake().schema().fields().subList(0, columns.size()));
        fields.addAll(List.of(SpecialFields.SEQUENCE_NUMBER, SpecialFields.VALUE_KIND));
        writer = files.open(ImmutableList.copyOf(Iterables.concat(columns, List.of(SEQUENCE, VALUE_KIND))), fields);
        pending = new BatchJoiner(columns, this::write);
    }

    void write(RowView row, ChangeType change) throws IOException {
        pending.write(row, change);
    }

    private void write(RowBatch batch) throws IOException {
        int count = batch.rows();
        if (writer.isBetweenFiles()) {
            contents.add(new Contents(key(batch, 0)));
        }
        Contents file = contents.get(contents.size() - 1);
        file.lastKey = key(batch, count - 1);
        byte[] kinds = new byte[count];
        for (int row = 0; row < count; row++) {
            boolean delete = batch.change(row) == ChangeType.DELETE;
            kinds[row] = (delete ? RowKind.DELETE : RowKind.INSERT).toByteValue();
            file.deletes += delete ? 1 : 0;
        }
        List<ColumnData> columns = new ArrayList<>(batch.columns());
        columns.add(ColumnData.ofLongs(DataType.BIGINT, count, row -> sequence));
        byte[] none = new byte[0];
        columns.add(new ColumnData(DataType.TINYINT, count, 0, none, none, kinds, List.of()));
        writer.write(new RowBatch(count, columns));
    }

    private BinaryRow key(RowBatch batch, int row) {
        return PartitionFiles.binary(
                files.lake().schema().logicalTrimmedPrimaryKeysType(),
                table.fields(key),
                new Projection(key).of(batch.cursor().at(row)));
    }

    /** The next row starts a new file. */
    void roll() throws IOException {
        pending.flush();
        writer.roll();
    }

    /** The files are on level 0. */
    List<DataFileMeta> finish() throws IOException {
        pending.flush();
        List<DataFileMeta> written = new ArrayList<>();
        for (LakeFile file : writer.finish()) {
            written.add(describe(file, contents.get(written.size())));
        }
        return written;
    }

    private DataFileMeta describe(LakeFile file, Contents rows) throws IOException {
        FileStoreTable lake = files.lake();
        return DataFileMeta.create(
                new Path(file.getPath()).getName(),
                file.getLength(),
                file.getRows(),
                rows.firstKey,
                rows.lastKey,
                PaimonStatistics.of(table, file, key, lake.schema().logicalTrimmedPrimaryKeysType()),
                PaimonStatistics.of(table, file, table.allColumns(), lake.rowType()),
                sequence,
                sequence,
                lake.schema().id(),
                0,
                rows.deletes,
                null,
                source,
                null,
                null,
                null);
    }

    @Override
    public void close() throws IOException {
        writer.close();
    }
}
