package io.firth.kafka.record;

import io.firth.FirthException;
import io.firth.json.JsonRows;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import java.io.IOException;

/** Reads rows from JSON one at a time, so that an error has no use for a row's number. Not thread-safe. */
final class RowParser {
    private final JsonRows json;
    private Row last = Row.of();

    RowParser(TableSpec table, int[] columns) {
        json = new JsonRows(table, columns, row -> last = row);
    }

    Row parse(String text) {
        try {
            json.readOne(text);
            return last;
        } catch (IOException e) {
            throw FirthException.of(e);
        } catch (FirthException e) {
            throw e.getCause() instanceof FirthException unnumbered ? unnumbered : e;
        }
    }
}
