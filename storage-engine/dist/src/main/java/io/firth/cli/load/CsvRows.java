package io.firth.cli.load;

import com.google.common.collect.Lists;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.csv.CsvFile;
import io.firth.gateway.csv.CsvOptions;
import io.firth.gateway.write.IncomingRows;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;

/** It sets the columns that its header names. */
record CsvRows(TextFile file, CsvOptions options, Consumer<String> remarks) implements RowFile {
    @Override
    public List<Field> columns() throws IOException {
        return new CsvFile(() -> file.open(done -> {}), options, Optional.empty()).columns();
    }

    @Override
    public long write(StagedCommit commit, TableSpec table, DoubleConsumer progress) throws IOException {
        AtomicInteger passes = new AtomicInteger();
        CsvFile csv = new CsvFile(
                () -> file.open(done -> progress.accept((passes.get() + done) / 2)), options, Optional.of(table));
        passes.set(1);
        IncomingRows rows = new IncomingRows(
                commit,
                table,
                table.resolve("The header", Lists.transform(csv.columns(), Field::name)),
                ChangeType.INSERT);
        csv.forEach(rows::add);
        if (csv.headerLine() > 1) {
            remarks.accept("The header is in line %d. What is above it was left out.".formatted(csv.headerLine()));
        }
        return rows.count();
    }
}
