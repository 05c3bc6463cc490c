package io.firth.spark.view;

import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.client.Connection;
import io.firth.proto.TableMeta;
import io.firth.proto.ViewMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.table.CachedQueries;
import io.firth.spark.table.ReadableTable;
import io.firth.spark.table.Tables;
import io.firth.spark.types.Scala;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.spec.UserProperties;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.catalyst.util.StringUtils;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import scala.jdk.javaapi.CollectionConverters;

/** What the statements about plain views do, in one catalog. */
record PlainViews(SparkSession user, String catalog, Endpoint endpoint) {
    static final List<Field> FIELDS = List.of(
            Field.required("namespace", DataType.STRING),
            Field.required("viewName", DataType.STRING),
            Field.required("isTemporary", DataType.BOOLEAN));

    void create(TablePath path, String statement) {
        ViewSyntax.Definition given = ViewSyntax.definition(statement);
        Map<String, String> properties =
                CollectionConverters.asJava(given.view().properties());
        if (given.partitioning().length > 0
                || given.view().collation().isDefined()
                || given.view().viewSchemaMode().toString().matches(".*(EVOLUTION|BINDING)")
                || !properties.keySet().stream().allMatch(UserProperties::isOne)) {
            throw UNSUPPORTED.error(
                    "A plain view takes a COMMENT and properties of your own. It has no partitions, collation or table options, and keeps the columns that it was made with.");
        }
        Optional<TableSpec> existing = endpoint.cluster().findTable(path);
        if (existing.isPresent() && given.view().allowExisting()) {
            return;
        }
        if (existing.isPresent()
                && !(given.view().replace() && existing.get().meta().hasSavedQuery())) {
            throw TABLE_EXISTS.error(
                    "%s exists already%s.",
                    path, existing.get().meta().hasSavedQuery() ? "" : ", and is no plain view");
        }
        install(
                path,
                given.query(),
                output ->
                        new TableDefinition(new Schema(given.columns(output)), List.of(), properties, given.comment()),
                existing);
    }

    /** It keeps its comment and its properties. */
    void alter(TablePath path, String query) {
        TableSpec view = view(path);
        ViewSyntax.Definition given = ViewSyntax.definition("CREATE VIEW v AS " + query);
        install(
                path,
                given.query(),
                output -> new TableDefinition(
                        new Schema(given.columns(output)),
                        List.of(),
                        view.meta().getPropertiesMap(),
                        view.meta().getComment()),
                Optional.of(view));
    }

    private void install(
            TablePath path,
            String query,
            Function<List<Attribute>, TableDefinition> definition,
            Optional<TableSpec> replaced) {
        ViewMeta.Builder saved = ViewSession.capture(user, catalog, query);
        SparkSession session = ViewSession.openPlain(user, catalog, saved.build());
        LogicalPlan plan = ViewExpansion.inside(
                endpoint, path, () -> ViewSession.defining(session, () -> ViewSession.analyze(session, query)));
        saved.addAllOutput(List.of(plan.schema().fieldNames()))
                .setExternal(Plans.nodes(plan).stream()
                        .anyMatch(node -> node instanceof View
                                || node instanceof LogicalRelation
                                || node.nodeName().startsWith("Hive")
                                || ViewQuery.relation(node)
                                        .filter(relation -> !(relation.table() instanceof ReadableTable))
                                        .isPresent()));
        new Tables(endpoint, true)
                .stage(
                        TableRules.toMeta(path, definition.apply(Plans.output(plan))).toBuilder()
                                .setSavedQuery(saved)
                                .build(),
                        replaced.isPresent())
                .commitStagedChanges();
        replaced.ifPresent(CachedQueries::forget);
    }

    private TableSpec view(TablePath path) {
        TableSpec view = endpoint.cluster().tableOrView(path);
        if (!view.meta().hasSavedQuery()) {
            throw UNSUPPORTED.error(
                    "%s is a %s, not a plain view.", path, view.isView() ? "materialized view" : "table");
        }
        return view;
    }

    void drop(TablePath path, boolean ifExists) {
        if (!ifExists || endpoint.cluster().findTable(path).isPresent()) {
            TableSpec view = view(path);
            new Connection(endpoint.cluster()).admin().dropTable(path);
            CachedQueries.forget(view);
        }
    }

    /** With the session's temporary views, as Spark lists them. An empty pattern matches all. */
    List<Row> list(String database, String pattern) {
        String wanted = pattern.isEmpty() ? "*" : pattern;
        List<String> names =
                endpoint.cluster().tables(database.isEmpty() ? "default" : database).getTablesList().stream()
                        .filter(TableMeta::hasSavedQuery)
                        .map(TableMeta::getName)
                        .toList();
        return Stream.concat(
                        Scala.<String>list(StringUtils.filterPattern(Scala.seq(names), wanted)).stream()
                                .map(name -> Row.of(database.isEmpty() ? "default" : database, name, false)),
                        Scala.<TableIdentifier>list(
                                        user.sessionState().catalog().listLocalTempViews(wanted))
                                .stream()
                                .map(name -> Row.of("", name.table(), true)))
                .toList();
    }
}
