package io.firth.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class CharKeysTest {
    @RegisterExtension
    static final ConnectedServer SERVER = new ConnectedServer();

    @Test
    void aCharInAKeyMustBePaddedAsSparkPadsIt() {
        DataType char3 = new DataType(DataType.Kind.STRING, 0, 0, "char(3)", List.of());
        Table table = SERVER.create(
                TableDefinition.of(Field.of("v", char3), Field.of("k", char3)).withOption("bucket.key", "k"));
        try (AppendWriter writer = table.newAppendWriter()) {
            assertThatThrownBy(() -> writer.append(Row.of("v", "é"))).hasMessageContainingAll("'k'", "Pad");
            writer.append(Row.of("v", "é  "));
        }
        assertThat(SERVER.log(table)).containsExactly(Row.of("v", "é  "));
    }
}
