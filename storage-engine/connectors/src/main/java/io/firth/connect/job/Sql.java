package io.firth.connect.job;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Strings;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Statements with bound values on one connection. */
public record Sql(java.sql.Connection connection) {
    /** Each cell as text, and a null as an empty one. */
    @CanIgnoreReturnValue
    public List<List<String>> run(String statement, Object... values) throws SQLException {
        try (PreparedStatement prepared = connection.prepareStatement(statement)) {
            for (int i = 0; i < values.length; i++) {
                prepared.setObject(i + 1, values[i]);
            }
            List<List<String>> rows = new ArrayList<>();
            if (prepared.execute()) {
                ResultSet result = prepared.getResultSet();
                while (result.next()) {
                    List<String> row = new ArrayList<>();
                    for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
                        row.add(Strings.nullToEmpty(result.getString(i)));
                    }
                    rows.add(row);
                }
            }
            return rows;
        }
    }

    /** The first cell, or an empty string. */
    public String value(String query, Object... values) throws SQLException {
        return run(query, values).stream().map(row -> row.get(0)).findFirst().orElse("");
    }

    public String quoted(String... name) throws SQLException {
        String mark = connection.getMetaData().getIdentifierQuoteString();
        return Arrays.stream(name)
                .map(part -> mark + part.replace(mark, mark + mark) + mark)
                .collect(joining("."));
    }
}
