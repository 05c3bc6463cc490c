package io.firth.lake.parquet;

import static java.util.Objects.requireNonNull;

import io.firth.row.Cells;
import io.firth.row.RowView;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.MessageColumnIO;
import org.apache.parquet.io.RecordReader;
import org.apache.parquet.io.api.GroupConverter;
import org.apache.parquet.io.api.RecordMaterializer;
import org.jspecify.annotations.Nullable;

/** Reads some of a file's columns row by row, whatever their types and encodings. Not thread-safe. */
final class RowAssembler extends RecordMaterializer<RowView> {
    private final MessageColumnIO columns;
    private final Converters.Group root;
    private final RowView constants;
    private final Cells row;
    private @Nullable RecordReader<RowView> rowGroup;

    /** A column for which {@code constants} is not null has that value in every row. */
    RowAssembler(FileMetaData file, FieldMatch match, Converters converters, RowView constants) {
        this.constants = constants;
        columns = new ColumnIOFactory(file.getCreatedBy()).getColumnIO(match.asMessage(), file.getSchema());
        root = converters.struct(match, values -> {});
        row = new Cells(match.parts().size());
    }

    void open(PageReadStore pages) {
        rowGroup = columns.getRecordReader(pages, this);
    }

    /** Valid until the next is asked for. */
    RowView next() {
        requireNonNull(rowGroup).read();
        return getCurrentRecord();
    }

    @Override
    public RowView getCurrentRecord() {
        for (int i = 0; i < row.size(); i++) {
            row.refer(i, constants.isNull(i) ? root.values : constants);
        }
        return row;
    }

    @Override
    public GroupConverter getRootConverter() {
        return root;
    }
}
