package io.firth.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.batch.BatchBuilder;
import io.firth.client.write.RowWriter;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MapKeysTest {
    @RegisterExtension
    static final ConnectedServer SERVER = new ConnectedServer();

    private static final Row SOUND = Row.of(Map.of(1, "a", 2, "b"));

    /** Java keeps the two apart, though they are one key of the column. */
    private static final Row REPEATED = Row.of(Map.of(1, "a", 1L, "b"));

    private final Table table =
            SERVER.create(TableDefinition.of(Field.of("m", DataType.map(DataType.BIGINT, DataType.STRING))));

    @Test
    void aRowWithARepeatedKeyIsRefusedAndTheWriterGoesOn() {
        try (AppendWriter writer = table.newAppendWriter()) {
            assertThatThrownBy(() -> writer.append(REPEATED)).hasMessageContaining("'m' has a key twice");
            writer.append(SOUND);
        }
        assertThat(SERVER.log(table)).hasSize(1);
    }

    @Test
    void aBatchOfColumnsWithARepeatedKeyIsRefusedWhole() {
        TableSpec spec = SERVER.connection().cluster().table(table.path());
        BatchBuilder batch = BatchBuilder.lenient(spec.schema().columns());
        JavaRow view = new JavaRow(spec.schema().columns());
        batch.append(view.of(SOUND));
        batch.append(view.of(REPEATED));
        RowWriter writer = RowWriter.direct(SERVER.connection().cluster(), spec, spec.allColumns());
        assertThatThrownBy(() -> writer.write(batch.view(), ChangeType.INSERT)).hasMessageContaining("a key twice");
        assertThat(writer.rows()).isZero();
    }
}
