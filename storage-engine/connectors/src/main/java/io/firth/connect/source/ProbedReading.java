package io.firth.connect.source;

import io.firth.connect.job.Sql;
import io.firth.proto.UpstreamTable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * A read in a database that shows no one else's locks. A statement that waits for a table makes all later ones queue, so a query of no
 * rows times out behind it.
 *
 * @param probe a connection of its own, on which a wait for a lock soon fails with the error {@code timeout}
 */
record ProbedReading(Reading.From from, Sql probe, List<UpstreamTable> tables, int timeout) implements Reading {
    @Override
    public boolean has(EngineRecord change) {
        return from.has(change);
    }

    @Override
    public boolean isInTheWay() throws SQLException {
        List<String> queries = new ArrayList<>();
        for (UpstreamTable table : tables) {
            queries.add("SELECT 1 FROM " + probe.quoted(table.getSchema(), table.getName()) + " WHERE 1 = 0");
        }
        try {
            probe.run(String.join(" UNION ALL ", queries));
            return false;
        } catch (SQLException e) {
            if (e.getErrorCode() != timeout) {
                throw e;
            }
            return true;
        }
    }

    @Override
    public void end() throws SQLException {
        probe.connection().close();
    }
}
