package io.firth.spec;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.aggregate.Aggregate;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.testing.TestTables;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MergeRulesTest {
    private static final TableDefinition COLUMNS = TableDefinition.of(
            Field.of("id", DataType.BIGINT),
            Field.of("n", DataType.INT),
            Field.of("m", DataType.BIGINT),
            Field.of("s", DataType.STRING),
            Field.required("d", DataType.decimal(5, 2)));

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            table.merge-engine     | table.merge-engine=first_row
            table.delete.behavior  | table.delete.behavior=ignore
            auto-increment.fields  | auto-increment.fields=n
            ver-column             | primary.key=id table.merge-engine=versioned
            ver-column             | primary.key=id table.merge-engine.versioned.ver-column=n
            ver-column             | primary.key=id table.merge-engine=versioned table.merge-engine.versioned.ver-column=s
            ver-column             | primary.key=id table.merge-engine=versioned table.merge-engine.versioned.ver-column=id
            version column         | primary.key=id table.merge-engine=versioned table.merge-engine.versioned.ver-column=n auto-increment.fields=n
            auto-increment.fields  | primary.key=id auto-increment.fields=s
            auto-increment.fields  | primary.key=id auto-increment.fields=id
            takes one column       | primary.key=id auto-increment.fields=n,m
            fields.n.agg           | primary.key=id fields.n.agg=sum
            fields.n.agg           | primary.key=id table.merge-engine=aggregation fields.n.agg=median
            fields.id.agg          | primary.key=id table.merge-engine=aggregation fields.id.agg=sum
            fields.n.agg           | primary.key=id table.merge-engine=aggregation fields.n.agg=sum auto-increment.fields=n
            given twice            | primary.key=id table.merge-engine=aggregation fields.n.agg=sum fields.N.agg=max
            fields.s.listagg       | primary.key=id table.merge-engine=aggregation fields.s.listagg.delimiter=;
            NOT NULL               | primary.key=id table.merge-engine=aggregation fields.d.agg=sum
            """)
    void optionsThatDoNotFitAreRefusedByName(String named, String options) {
        assertRefused(
                ErrorCode.INVALID_OPTION,
                named,
                () -> TestTables.spec(TestTables.with(COLUMNS, options.split(" ", -1))));
    }

    @Test
    void aFunctionFindsItsColumnInAnyCase() {
        TableSpec table = TestTables.spec(
                TestTables.with(COLUMNS, "primary.key=id", "table.merge-engine=AGGREGATION", "Fields.N.Agg= Sum "));

        assertThat(table.merging().aggregate(1)).contains(Aggregate.SUM);
        assertThat(table.merging().aggregate(2)).contains(Aggregate.LAST_VALUE_IGNORE_NULLS);
    }
}
