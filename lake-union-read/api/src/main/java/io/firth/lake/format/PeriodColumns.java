package io.firth.lake.format;

import com.google.common.primitives.Ints;
import io.firth.batch.ColumnBuilder;
import io.firth.batch.ColumnData;
import io.firth.batch.RowBatch;
import io.firth.proto.FieldMeta;
import io.firth.proto.TableMeta;
import io.firth.row.RowView;
import io.firth.spec.Bucket;
import io.firth.spec.ColumnVersions;
import io.firth.spec.Partitions;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.List;

/** Delta and Paimon partition only by columns, so there each period of a table is a last column with the period's start. */
public final class PeriodColumns {
    private PeriodColumns() {}

    /** The table as such a lake has it. Its partitions have the same keys, and the table's own columns the same positions. */
    public static TableSpec added(TableSpec table) {
        if (table.meta().getPartitionTransformsCount() == 0) {
            return table;
        }
        TableMeta.Builder meta =
                ColumnVersions.numbered(table.meta()).toBuilder().clearPartitionTransforms();
        for (int place = 0; place < table.partitionColumns().length; place++) {
            String name = table.transform(place).getName();
            if (!name.isEmpty()) {
                FieldMeta period = table.meta().getColumns(table.partitionColumns()[place]).toBuilder()
                        .setName(name)
                        .setId(Integer.MAX_VALUE - place)
                        .setNullable(!table.keyed())
                        .clearRule()
                        .clearComment()
                        .build();
                meta.addColumns(period)
                        .setPartitionColumns(place, name)
                        .getFormerColumnsBuilderList()
                        .forEach(former -> former.addColumns(period));
                if (table.keyed()) {
                    meta.putOptions(
                            TableOptions.PRIMARY_KEY.name(),
                            meta.getOptionsOrThrow(TableOptions.PRIMARY_KEY.name()) + "," + name);
                }
            }
        }
        return new TableSpec(meta.build());
    }

    /** A bucket's rows with the columns that only its lake has. */
    public static Batches filled(TableSpec lake, Bucket bucket, Batches rows) {
        RowView values = Partitions.values(lake, bucket.partition().getKey());
        return rows.map(batch -> {
            List<ColumnData> columns = new ArrayList<>(batch.columns());
            while (columns.size() < lake.schema().size()) {
                int place = Ints.indexOf(lake.partitionColumns(), columns.size());
                ColumnBuilder period =
                        new ColumnBuilder(lake.schema().column(columns.size()).type());
                for (int row = 0; row < batch.rows(); row++) {
                    period.append(values, place);
                }
                columns.add(period.view());
            }
            return new RowBatch(batch.rows(), columns, batch.changes());
        });
    }
}
