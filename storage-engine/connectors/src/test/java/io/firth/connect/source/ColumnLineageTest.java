package io.firth.connect.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.UpstreamTable;
import java.math.BigInteger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ColumnLineageTest {
    /** Each column is its name, a colon and its type. */
    private static UpstreamTable table(String columns) {
        UpstreamTable.Builder table = UpstreamTable.newBuilder();
        for (String column : columns.split("; ")) {
            table.addColumnsBuilder().setName(column.split(":")[0]).setType(column.split(":")[1]);
        }
        return table.build();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
a:1 text; b:2 text | b:1 text; a:2 text | true
a:1 text; b:2 text | b:2 text | true
a:1 character varying(5) | a:1 text | true
a:1 numeric(5,2) | a:1 numeric(9,2) | true
a:int(11); b:int | a:bigint(20); c:int | true
a:1 text; b:2 text | a:1 text; b:3 text | false
a:1 integer | a:1 bigint | false
a:1 numeric(5,2) | a:1 numeric(9,1) | false
a:1 text | a:1 character varying(5) | false
a:bigint | a:int | false
a:tinyint(1) | a:int | false
a:int | a:bigint unsigned | false
""")
    void onlyChangesThatKeepEveryValueNeedNoCopy(String before, String now, boolean keepsRows) {
        ColumnLineage lineage = ColumnLineage.between(table(before), table(now));
        assertThat(lineage.hasChanges()).isTrue();
        assertThat(lineage.keepsRows()).isEqualTo(keepsRows);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
RENAME COLUMN `a` TO c | id:int; c:int; b:int | true
DROP a, ADD INDEX (b) | id:int; b:int | true
CHANGE a c BIGINT DEFAULT -1 COMMENT 'x' | id:int; c:bigint(20); b:int | true
DROP b, ADD c int | id:int; a:int; c:int | false
DROP b | id:int; a:int; c:int | false
MODIFY a TINYINT | id:int; a:bigint; b:int | false
MODIFY a BIGINT NOT NULL | id:int; a:bigint; b:int | false
MODIFY a BIGINT UNSIGNED | id:int; a:bigint; b:int | false
DROP a, DROP PRIMARY KEY | id:int; b:int | false
""")
    void mySqlsStatementMustConfirmWhatItsCatalogShows(String clauses, String now, boolean confirms) {
        UpstreamTable pending =
                ColumnLineage.between(table("id:int; a:int; b:int"), table(now)).pendingUntil(BigInteger.TEN);
        assertThat(new MySqlStatement("shop", "ALTER TABLE t " + clauses).onlyMakes(pending))
                .isEqualTo(confirms);
    }
}
