package io.firth.lake.delta;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.ParquetFixture;
import io.firth.proto.LakeFile;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** Commits as another tool does: without Firth's transactions, and in files whose names say nothing. */
final class DeltaFixture extends ParquetFixture {
    @Override
    public TableOptions.Lake kind() {
        return TableOptions.Lake.DELTA;
    }

    @Override
    protected DeltaVersions log(TableSpec table) {
        return new DeltaVersions(folder(table));
    }

    static DeltaLog open(TableSpec table) {
        return new DeltaLog(folder(table).files(), folder(table).path());
    }

    static DeltaSnapshot latest(TableSpec table) throws IOException {
        DeltaLog log = open(table);
        return log.at(log.latestVersion());
    }

    static void commit(TableSpec table, Consumer<DeltaCommit> change) throws IOException {
        DeltaLog log = open(table);
        DeltaCommit commit = new DeltaCommit(folder(table), log, log.latestVersion());
        change.accept(commit);
        commit.commit("ANOTHER TOOL");
    }

    private ObjectNode add(TableSpec table, List<Row> rows) throws IOException {
        LakeFile file = write(table, rows);
        ObjectNode add = Json.object()
                .put("path", FileNames.of(file.getPath()))
                .put("size", file.getLength())
                .put("modificationTime", 0)
                .put("stats", "{\"numRecords\":" + rows.size() + "}");
        add.putObject("partitionValues");
        return add;
    }

    @Override
    public void append(TableSpec table, Row row) throws IOException {
        ObjectNode add = add(table, List.of(row));
        commit(table, commit -> commit.add(add, true));
    }

    @Override
    public void addColumn(TableSpec table) throws IOException {
        commit(
                table,
                commit -> commit.metadata()
                        .setColumns(
                                commit.metadata().columns().add(DeltaTypes.field(Field.of("foreign", DataType.INT)))));
    }

    @Override
    public void compact(TableSpec table) throws IOException {
        ObjectNode add = add(table, read(table));
        List<ObjectNode> replaced = latest(table).files();
        commit(table, commit -> {
            commit.add(add, false);
            replaced.forEach(file -> commit.remove(file, false));
        });
    }

    /** Unless it is forced, VACUUM keeps the files of the last seven days, so it would find nothing here. */
    @Override
    public void expireSnapshots(TableSpec table) {}
}
