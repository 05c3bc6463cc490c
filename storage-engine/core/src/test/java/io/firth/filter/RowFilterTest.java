package io.firth.filter;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.batch.Payload;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.testing.Predicates;
import io.firth.testing.RandomValues;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class RowFilterTest {
    static List<DataType> types() {
        return TestTables.SCALAR_TYPES;
    }

    @ParameterizedTest
    @MethodSource("types")
    void rowsMatchAsInSqlAndStatisticsNeverSkipAMatch(DataType type) {
        Random random = new Random(1);
        RandomValues values = new RandomValues(random);
        TableSpec table = TestTables.spec(TableDefinition.of(Field.of("a", type), Field.of("b", type)));
        List<Field> columns = table.schema().columns();
        int skipped = 0;
        for (int i = 0; i < 2000; i++) {
            List<Row> rows = values.rows(columns, 1 + random.nextInt(3));
            Predicate predicate = Predicates.random(random, columns, column -> {
                Object stored = values.oneOf(rows).get(columns.indexOf(column));
                return stored != null && random.nextBoolean() ? stored : values.value(type);
            });
            RowFilter filter =
                    new RowFilter(Filters.bind(predicate, table.schema()), table.schema(), table.allColumns());
            List<Row> matching = rows.stream()
                    .filter(row -> Predicates.matches(predicate, table.schema(), row))
                    .toList();
            assertThat(rows.stream().filter(row -> filter.matches(new JavaRow(columns).of(row))))
                    .as("%s", predicate)
                    .isEqualTo(matching);
            if (!filter.mayMatch(new Payload(Rows.encode(table, rows)))) {
                assertThat(matching).as("%s", predicate).isEmpty();
                skipped++;
            }
        }
        assertThat(skipped).isGreaterThan(200);
    }

    @Test
    void aBadPredicateIsRefusedByName() {
        Schema schema = TestTables.LOG.schema();
        assertRefused(
                ErrorCode.INVALID_ARGUMENT, "Did you mean 'id'?", () -> Filters.bind(Predicate.eq("idd", 1), schema));
        assertRefused(ErrorCode.INVALID_ROW, "'id'", () -> Filters.bind(Predicate.eq("id", "1"), schema));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "isNull", () -> Predicate.eq("id", null));
    }
}
