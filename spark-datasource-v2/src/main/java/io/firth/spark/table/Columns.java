package io.firth.spark.table;

import com.google.common.base.Strings;
import io.firth.proto.IdentityRule;
import io.firth.proto.ValueRule;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.write.ValueSql;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.ColumnDefaultValue;
import org.apache.spark.sql.connector.catalog.IdentityColumnSpec;
import org.apache.spark.sql.connector.expressions.LiteralValue;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** Converts between Spark's columns and a table's, with their defaults, generated values and identities. */
final class Columns {
    private Columns() {}

    static Field field(
            String name, org.apache.spark.sql.types.DataType type, boolean nullable, @Nullable String comment) {
        DataType stored = SparkTypes.fromSpark(
                name, SQLConf.get().charVarcharAsString() ? CharVarcharUtils.replaceCharVarcharWithString(type) : type);
        return new Field(name, stored, nullable, Strings.nullToEmpty(comment));
    }

    static Field field(Column column) {
        return field(column.name(), column.dataType(), column.nullable(), column.comment());
    }

    /** {@code fields} are those of all the table's columns. */
    static Optional<ValueRule> rule(Column column, List<Field> fields) {
        if (column.defaultValue() != null) {
            return Optional.of(
                    ValueSql.byDefault(field(column), column.defaultValue().getSql()));
        }
        if (column.generationExpression() != null) {
            return Optional.of(ValueSql.generated(fields, column.name(), column.generationExpression()));
        }
        return Optional.ofNullable(column.identityColumnSpec())
                .map(identity -> ValueRule.newBuilder()
                        .setIdentity(IdentityRule.newBuilder()
                                .setStart(identity.getStart())
                                .setStep(identity.getStep())
                                .setMayBeGiven(identity.isAllowExplicitInsert()))
                        .build());
    }

    static Column[] of(TableSpec table, int[] columns) {
        StructField[] fields = SparkTypes.declared(table.fields(columns)).fields();
        return IntStream.range(0, columns.length)
                .mapToObj(i -> of(fields[i], ValueRules.of(table, columns[i])))
                .toArray(Column[]::new);
    }

    private static Column of(StructField field, ValueRule rule) {
        String comment = field.getComment().getOrElse(() -> null);
        IdentityRule identity = rule.getIdentity();
        return switch (rule.getKindCase()) {
            // Rows from before a column was added have null in it, whatever its default.
            case DEFAULT_SQL ->
                Column.create(
                        field.name(),
                        field.dataType(),
                        field.nullable(),
                        comment,
                        new ColumnDefaultValue(
                                rule.getDefaultSql(),
                                new LiteralValue<>(
                                        null, CharVarcharUtils.replaceCharVarcharWithString(field.dataType()))),
                        null);
            case GENERATED_SQL ->
                Column.create(field.name(), field.dataType(), field.nullable(), comment, rule.getGeneratedSql(), null);
            case IDENTITY ->
                Column.create(
                        field.name(),
                        field.dataType(),
                        field.nullable(),
                        comment,
                        new IdentityColumnSpec(identity.getStart(), identity.getStep(), identity.getMayBeGiven()),
                        null);
            case KIND_NOT_SET -> Column.create(field.name(), field.dataType(), field.nullable(), comment, null);
        };
    }
}
