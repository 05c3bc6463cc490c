package io.firth.node;

import com.google.common.primitives.Ints;
import io.firth.lake.Scan;
import io.firth.merge.RowMerger;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.testing.Predicates;
import io.firth.testing.RandomValues;
import io.firth.testing.Rows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Random writes and queries over few values, so that they often meet. */
final class ModelData {
    private static final List<String> REGIONS = List.of("eu", "us", "a/b=c", "");
    private static final int KEYS = 60;
    private static final List<DataType> ADDED_TYPES = List.of(
            DataType.STRING,
            DataType.decimal(20, 2),
            DataType.map(DataType.STRING, DataType.INT),
            DataType.struct(Field.of("at", DataType.DATE), Field.of("all", DataType.array(DataType.STRING))));

    private final Random random;
    private final RandomValues values;

    ModelData(Random random) {
        this.random = random;
        values = new RandomValues(random);
    }

    /** A projection and a filter. */
    record Query(int[] columns, Predicate filter) {
        Scan refine(Scan scan, ModelTable table) {
            return scan.select(table.spec.names(columns).toArray(String[]::new)).filter(filter);
        }

        List<Row> answer(ModelTable table, List<Row> rows) {
            return rows.stream()
                    .filter(row -> Predicates.matches(filter, table.spec.schema(), row))
                    .map(row -> Rows.project(row, columns))
                    .toList();
        }

        @Override
        public String toString() {
            return Arrays.toString(columns) + " where " + filter;
        }
    }

    String region() {
        return values.oneOf(REGIONS);
    }

    private Object literal(Field column) {
        return switch (column.name()) {
            case "id" -> random.nextLong(KEYS);
            case "region" -> region();
            default -> values.value(column.type());
        };
    }

    Field newColumn(ModelTable table) {
        return Field.of("added" + table.spec.schema().size(), values.oneOf(ADDED_TYPES));
    }

    /** All columns, or those of a partial write. The first two place a row. */
    int[] columns(ModelTable table) {
        boolean all = random.nextBoolean();
        int version = table.merging().version();
        return Arrays.stream(table.spec.allColumns())
                .filter(id -> all || id < 2 || id == version || random.nextBoolean())
                .toArray();
    }

    /** {@code replacing} allows rows that pass the merge engine, which the public writers do not make. */
    List<ModelTable.Change> changes(ModelTable table, int[] columns, boolean replacing) {
        ModelMerge merging = table.merging();
        List<ChangeType> types = new ArrayList<>(Collections.nCopies(5, ChangeType.INSERT));
        if (table.spec.keyed() && !merging.deletes().equals("disable")) {
            types.addAll(Collections.nCopies(2, ChangeType.DELETE));
        }
        if (table.spec.keyed() && replacing) {
            types.add(ChangeType.UPDATE_AFTER);
        }
        return Stream.generate(() -> new ModelTable.Change(
                        values.oneOf(types),
                        columns,
                        Row.of(Arrays.stream(columns)
                                .mapToObj(id -> id == merging.autoIncrement()
                                        ? null
                                        : cell(table, table.spec.schema().column(id)))
                                .toArray())))
                .limit(random.nextInt(40))
                .toList();
    }

    private Object cell(ModelTable table, Field column) {
        Object value = column.nullable() && random.nextInt(8) == 0 ? null : literal(column);
        // A write that would overflow a sum is refused.
        return value instanceof Integer number && RowMerger.mayOverflow(table.spec)
                ? (Object) (number / 100_000)
                : value;
    }

    Query query(ModelTable table) {
        List<Integer> columns = new ArrayList<>(Ints.asList(table.spec.allColumns()));
        Collections.shuffle(columns, random);
        List<Field> scalars = table.spec.schema().columns().stream()
                .filter(column -> column.type().children().isEmpty())
                .toList();
        return new Query(
                Ints.toArray(columns.subList(0, random.nextInt(columns.size() + 1))),
                random.nextInt(4) == 0 ? Predicate.and() : Predicates.random(random, scalars, this::literal));
    }
}
