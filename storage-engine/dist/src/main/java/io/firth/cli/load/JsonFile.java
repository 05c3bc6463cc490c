package io.firth.cli.load;

import static io.firth.ErrorCode.INVALID_ROW;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import io.firth.client.write.StagedCommit;
import io.firth.disk.TextInput;
import io.firth.gateway.write.IncomingRows;
import io.firth.json.JsonRows;
import io.firth.spec.JsonText;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.util.List;
import java.util.function.DoubleConsumer;

/** JSON Lines, or one array of objects. Each is a whole row, as in REST. */
record JsonFile(TextFile file) implements RowFile {
    @Override
    public List<Field> columns() throws IOException {
        JsonShape rows = new JsonShape();
        try (InputStream bytes = file.open(done -> {});
                JsonParser parser = JsonText.FACTORY.createParser(TextInput.open(bytes))) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                if (token == JsonToken.START_OBJECT) {
                    rows.add(parser);
                }
            }
        } catch (CharacterCodingException e) {
            throw TextInput.wrongEncoding(file.path().toString());
        } catch (JsonProcessingException e) {
            throw INVALID_ROW.causedBy(
                    e,
                    "%s is not JSON%s. %s",
                    file.path(),
                    e.getLocation() == null ? "" : " in line " + e.getLocation().getLineNr(),
                    JsonText.describe(e));
        }
        return rows.fields();
    }

    @Override
    public long write(StagedCommit commit, TableSpec table, DoubleConsumer progress) throws IOException {
        IncomingRows rows = new IncomingRows(commit, table, table.allColumns(), ChangeType.INSERT);
        try (InputStream bytes = file.open(progress)) {
            new JsonRows(table, table.allColumns(), rows::add).readAll(bytes);
        }
        return rows.count();
    }
}
