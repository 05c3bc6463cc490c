package io.firth.cli.load;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.batch.ColumnBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.ColumnData;
import io.firth.batch.RowBatch;
import io.firth.client.write.StagedCommit;
import io.firth.disk.Disk;
import io.firth.gateway.write.IncomingRows;
import io.firth.lake.format.Batches;
import io.firth.lake.parquet.ParquetFile;
import io.firth.row.ExactValues;
import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.DoubleConsumer;
import java.util.stream.IntStream;

/**
 * One Parquet file, or those of a folder. Each sets the columns that it has, and its values are cast where that loses
 * nothing.
 */
record ParquetParts(List<ParquetFile> files) implements RowFile {
    static ParquetParts of(Path path) throws IOException {
        if (!Files.isDirectory(path)) {
            return new ParquetParts(List.of(ParquetFile.open(path)));
        }
        List<Path> entries = Disk.list(path).stream().sorted().toList();
        if (entries.stream().anyMatch(Files::isDirectory)) {
            throw UNSUPPORTED.error(
                    "%s has folders of its own, as a partitioned table or a lake does. Load it with Spark, or adopt it.",
                    path);
        }
        List<ParquetFile> parts = entries.stream()
                .filter(entry -> !entry.getFileName().toString().matches("(?s)[._].*"))
                .map(ParquetFile::open)
                .toList();
        if (parts.isEmpty()) {
            throw INVALID_ARGUMENT.error("%s has no Parquet file.", path);
        }
        return new ParquetParts(parts);
    }

    @Override
    public List<Field> columns() {
        return files.get(0).columns();
    }

    @Override
    public long write(StagedCommit commit, TableSpec table, DoubleConsumer progress) throws IOException {
        double all = (double) files.stream().mapToLong(ParquetFile::rows).sum();
        long done = 0;
        for (ParquetFile file : files) {
            int[] columns = table.resolve(file.path().toString(), Lists.transform(file.columns(), Field::name));
            IncomingRows rows = new IncomingRows(commit, table, columns, ChangeType.INSERT);
            try (Batches batches = file.read()) {
                for (RowBatch batch = batches.next(); batch != null; batch = batches.next()) {
                    rows.add(cast(batch, table.fields(columns)));
                    done += batch.rows();
                    progress.accept(done / all);
                }
            } catch (FirthException e) {
                throw e.code() == ErrorCode.INVALID_ROW
                        ? e.code().causedBy(e, "%s: %s", file.path(), e.getMessage())
                        : e;
            }
        }
        return done;
    }

    private static RowBatch cast(RowBatch batch, List<Field> wanted) {
        return new RowBatch(
                batch.rows(),
                IntStream.range(0, wanted.size())
                        .mapToObj(i -> cast(batch.columns().get(i), wanted.get(i)))
                        .toList());
    }

    private static ColumnData cast(ColumnData column, Field wanted) {
        if (column.type().equals(wanted.type())) {
            return column;
        }
        ColumnBuilder cast = new ColumnBuilder(wanted.type());
        ColumnCursor cursor = new ColumnCursor(List.of(column));
        JavaRow view = new JavaRow(List.of(wanted));
        for (int row = 0; row < column.length(); row++) {
            cast.append(
                    view.of(Row.of(new Object[] {
                        ExactValues.cast(
                                wanted.name(),
                                column.type(),
                                wanted.type(),
                                JavaValues.get(column.type(), cursor.at(row), 0))
                    })),
                    0);
        }
        return cast.view();
    }
}
