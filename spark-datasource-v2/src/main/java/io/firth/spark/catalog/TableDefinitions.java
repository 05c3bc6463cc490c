package io.firth.spark.catalog;

import static io.firth.ErrorCode.UNSUPPORTED;
import static io.firth.spark.sys.Syntax.NAME;

import io.firth.proto.TableMeta;
import io.firth.spark.sys.CatalogScope;
import io.firth.spark.sys.Procedure;
import io.firth.spark.sys.Syntax;
import io.firth.spark.table.Constraints;
import io.firth.spark.table.Definitions;
import io.firth.spark.table.ReadableTable;
import io.firth.spark.table.SparkFeature;
import io.firth.spark.table.Tables;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.UnresolvedTableSpec;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.jdk.javaapi.CollectionConverters;

/** The statements that add and drop a constraint, and that make a table like another. */
public final class TableDefinitions implements SparkFeature {
    @Override
    public List<Syntax> statements() {
        return List.of(
                Syntax.of(
                        "ALTER TABLE " + NAME + " ADD CONSTRAINT " + NAME + " CHECK" + Syntax.GAP + "*+\\((.*)\\)",
                        typed -> typed.onExisting(
                                1,
                                "add_constraint",
                                String.join(".", typed.name(2)),
                                typed.part(3).strip())),
                Syntax.of(
                        "ALTER TABLE " + NAME + " DROP CONSTRAINT (IF EXISTS )?" + NAME,
                        typed -> typed.onExisting(
                                1, "drop_constraint", String.join(".", typed.name(3)), Boolean.toString(typed.has(2)))),
                Syntax.of(
                        "CREATE TABLE (IF NOT EXISTS )?" + NAME + " LIKE " + NAME + "( .*?)?",
                        typed -> typed.on(
                                typed.name(2),
                                "create_like",
                                typed.part(3),
                                typed.part(4),
                                Boolean.toString(typed.has(1)))));
    }

    @Override
    public List<Procedure> procedures(CatalogScope scope) {
        Function<List<String>, TableSpec> table =
                given -> Tables.checkWritable(scope.cluster().table(scope.path(given.get(0))));
        return List.of(
                Procedure.withoutResult(
                        "add_constraint",
                        "Adds a CHECK constraint, which the table's rows must meet already.",
                        List.of("table", "name", "condition"),
                        given -> Constraints.add(scope.endpoint(), table.apply(given), given.get(1), given.get(2))),
                Procedure.withoutResult(
                        "drop_constraint",
                        "Drops a CHECK constraint.",
                        List.of("table", "name", "if_exists="),
                        given -> Constraints.drop(
                                scope.endpoint(),
                                table.apply(given),
                                given.get(1),
                                Procedure.isOn("if_exists", given.get(2)))),
                Procedure.withoutResult(
                        "create_like",
                        "Makes an empty table with another's definition, and any further clauses of CREATE TABLE.",
                        List.of("table", "source", "clauses=", "if_not_exists="),
                        given -> {
                            TablePath path = scope.path(given.get(0));
                            if (!Procedure.isOn("if_not_exists", given.get(3))
                                    || scope.cluster().findTable(path).isEmpty()) {
                                Table unused = new Tables(scope.endpoint(), true)
                                        .create(like(path, given.get(1), properties(given.get(2))));
                            }
                        }));
    }

    private static TableMeta like(TablePath path, String source, Map<String, String> given) {
        SparkSession session = SparkSession.active();
        LogicalPlan read = session.table(source).queryExecution().analyzed();
        if (!read.exists(View.class::isInstance)
                && read.collectLeaves().head() instanceof DataSourceV2Relation relation) {
            Table table = relation.table();
            if (table instanceof ReadableTable own && !own.spec().isView()) {
                return Definitions.of(path, own.columns(), own.partitioning(), own.propertiesUnder(given));
            }
            return Definitions.of(path, table.columns(), table.partitioning(), given);
        }
        Column[] columns = Arrays.stream(
                        CharVarcharUtils.getRawSchema(read.schema()).fields())
                .map(field -> Column.create(
                        field.name(),
                        field.dataType(),
                        field.nullable(),
                        field.getComment().getOrElse(() -> null),
                        null))
                .toArray(Column[]::new);
        List<String> partitions = read.collectLeaves().head() instanceof LogicalRelation stored
                        && !read.exists(View.class::isInstance)
                        && stored.catalogTable().isDefined()
                ? Scala.list(stored.catalogTable().get().partitionColumnNames())
                : List.of();
        return Definitions.of(
                path,
                columns,
                partitions.stream()
                        .map(name -> Expressions.identity(SparkTypes.quoted(name)))
                        .toArray(Transform[]::new),
                given);
    }

    /** As Spark would hand them to a catalog. */
    private static Map<String, String> properties(String clauses) {
        if (!(Catalyst.parsePlan("CREATE TABLE t " + clauses)
                        instanceof org.apache.spark.sql.catalyst.plans.logical.CreateTable create
                && create.columns().isEmpty()
                && create.partitioning().isEmpty()
                && create.tableSpec() instanceof UnresolvedTableSpec spec
                && spec.serde().isEmpty()
                && spec.collation().isEmpty()
                && spec.optionExpression().options().isEmpty())) {
            throw UNSUPPORTED.error("CREATE TABLE ... LIKE takes USING, LOCATION, COMMENT and TBLPROPERTIES.");
        }
        Map<String, String> properties = new HashMap<>(CollectionConverters.asJava(spec.properties()));
        Map.of(
                        TableCatalog.PROP_PROVIDER,
                        spec.provider(),
                        TableCatalog.PROP_LOCATION,
                        spec.location(),
                        TableCatalog.PROP_COMMENT,
                        spec.comment())
                .forEach((name, value) -> {
                    if (value.isDefined()) {
                        properties.put(name, value.get());
                    }
                });
        return properties;
    }
}
