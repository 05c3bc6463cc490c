package io.firth.cli.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatementsTest {
    private static List<ScriptStatement> split(String sql) throws IOException {
        Statements statements = new Statements(new StringReader(sql));
        List<ScriptStatement> all = new ArrayList<>();
        for (ScriptStatement next = statements.next(); next != null; next = statements.next()) {
            all.add(next);
        }
        return all;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 'a;b'", "SELECT \"a;b\"", "SELECT `a;b`", "SELECT 'it''s;'", "SELECT 'it\\'s;'",
                        "SELECT 'a\\\\'",
                "SELECT r'C:\\'", "SELECT a OR'\\';'", "SELECT `a\\`", "SELECT `a``;b`", "SELECT '--', '/*'",
                        "SELECT 4-1/2",
                "SELECT /*+ REPARTITION(2) */ 1", "SELECT /* ; /* it's */ ; */ 1", "SELECT /**/ 1"
            })
    void keepsAStatementWhole(String sql) throws IOException {
        assertThat(split(sql + ";SELECT 2")).extracting(ScriptStatement::text).containsExactly(sql, "SELECT 2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"\n", "\r\n", "\r"})
    void dropsCommentsAndCountsLines(String end) throws IOException {
        String sql = "-- it's; a title\n/* two\nlines */ SELECT 'a\nb';;\n\nSELECT 2 -- C:\\\n+ 1";
        assertThat(split(sql.replace("\n", end)))
                .containsExactly(
                        new ScriptStatement("SELECT 'a\nb'", 3, true), new ScriptStatement("SELECT 2 \n+ 1", 6, false));
    }

    @Test
    void findsNothingInComments() throws IOException {
        assertThat(split(" ;\n/* a */; -- b")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"'a", "\"a", "`a", "/* a /* b */", "'a\\"})
    void namesTheLineOfWhatIsLeftOpen(String open) {
        assertThatThrownBy(() -> split("SELECT 1;\nSELECT " + open + "\n\n;")).hasMessageContaining("opens on line 2");
    }

    @Test
    void refusesAnEndlessStatement() {
        assertThatThrownBy(() -> split("x".repeat(Statements.LONGEST + 1))).hasMessageContaining("longer than");
    }

    @Test
    void knowsWhenAShellMustReadOn() {
        assertThat(List.of("", "-- a", "SELECT 1;", "SELECT 1; -- a")).allMatch(Statements::isComplete);
        assertThat(List.of("SELECT 1", "SELECT ';", "SELECT 1; SELECT", "SELECT 1 -- ;"))
                .noneMatch(Statements::isComplete);
    }
}
