package io.firth.spark.view;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.spark.sys.Syntax.NAME;
import static io.firth.spark.sys.TypedStatement.call;

import com.google.common.base.Ascii;
import io.firth.spark.sys.Syntax;
import io.firth.spark.sys.TypedStatement;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.table.Field;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.analysis.UnresolvedIdentifier;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.CreateView;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTablePlan;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.execution.SparkSqlParser;
import scala.jdk.javaapi.CollectionConverters;

/** The statements about views, as calls of {@link ViewsFeature}'s procedures. */
final class ViewSyntax {
    private static final String EXPLAIN = "(EXPLAIN (?:(?:EXTENDED|FORMATTED) )?)";
    private static final Pattern CREATE =
            Syntax.words(EXPLAIN + "?(CREATE (?:OR REPLACE )?)(?:MATERIALIZED )?(VIEW\\b.*)");

    /** Finds the clause, or the start of the query, outside of quotes and comments. */
    private static final Pattern PARTITIONING = Pattern.compile(
            "'(?:[^'\\\\]|\\\\.)*+'|\"(?:[^\"\\\\]|\\\\.)*+\"|`[^`]*+`|" + Syntax.GAP
                    + "|(\\bAS\\b)|(\\bPARTITIONED\\s++BY\\s*+\\((?:`[^`]*+`|[^()]|\\([^()]*+\\))*+\\))",
            Pattern.CASE_INSENSITIVE | Pattern.DOTALL);

    /** What a CREATE statement says. Spark's own has no partitions. */
    record Definition(CreateView view, Transform[] partitioning) {
        String query() {
            return view.originalText().get();
        }

        String comment() {
            return view.comment().getOrElse(() -> "");
        }

        /** For a query with this output. */
        List<Field> columns(List<Attribute> output) {
            List<scala.Tuple2<String, scala.Option<String>>> listed = Scala.list(view.userSpecifiedColumns());
            if (!listed.isEmpty() && listed.size() != output.size()) {
                throw INVALID_SCHEMA.error(
                        "The view names %d columns, but its query has %d.", listed.size(), output.size());
            }
            return IntStream.range(0, output.size())
                    .mapToObj(i -> {
                        String name = listed.isEmpty()
                                ? output.get(i).name()
                                : listed.get(i)._1();
                        return new Field(
                                name,
                                SparkTypes.fromSpark(
                                        name, output.get(i).dataType().asNullable()),
                                true,
                                listed.isEmpty() ? "" : listed.get(i)._2().getOrElse(() -> ""));
                    })
                    .toList();
        }
    }

    private ViewSyntax() {}

    static List<Syntax> all() {
        return List.of(
                Syntax.of(
                        EXPLAIN + "?CREATE (?:OR REPLACE )?MATERIALIZED VIEW\\b.*",
                        typed -> typed.has(1)
                                ? typed.catalogOf(created(typed), 1)
                                        .map(catalog -> call(catalog, "explain_definition", typed.text()))
                                : typed.on(created(typed), "create_view", typed.text())),
                Syntax.of(
                        EXPLAIN + "(?:REFRESH )?MATERIALIZED VIEW " + NAME,
                        typed -> typed.on(typed.name(2), "explain_view")),
                Syntax.of(
                        "REFRESH MATERIALIZED VIEW " + NAME + "( FULL)?",
                        typed -> typed.on(typed.name(1), typed.has(2) ? "recompute_view" : "refresh_view")),
                Syntax.of(
                        "DROP MATERIALIZED VIEW (IF EXISTS )?" + NAME,
                        typed -> typed.on(typed.name(2), typed.has(1) ? "drop_view_if_exists" : "drop_view")),
                Syntax.of(
                        "ALTER MATERIALIZED VIEW " + NAME + " (PAUSE|RESUME)",
                        typed -> typed.on(typed.name(1), Ascii.toLowerCase(typed.part(2)) + "_view")),
                Syntax.of("SHOW MATERIALIZED VIEWS(?: (?:IN|FROM) " + NAME + ")?", ViewSyntax::showMaterialized),
                Syntax.of(
                        "CREATE (?:OR REPLACE )?VIEW (?:IF NOT EXISTS )?" + NAME + "(?:\\(| ).*",
                        typed -> typed.on(typed.name(1), "create_plain_view", typed.text())),
                Syntax.of(
                        "ALTER VIEW " + NAME + " AS\\b(.*?)",
                        typed -> typed.onExisting(
                                1, "alter_plain_view", typed.part(2).strip())),
                Syntax.of(
                        "ALTER VIEW " + NAME + " ((?:RENAME|SET|UNSET) .*)",
                        typed -> typed.catalogOf(typed.name(1), 1)
                                .filter(any -> !typed.isTemporary(typed.name(1)))
                                .map(any -> "ALTER TABLE " + typed.part(1) + " " + typed.part(2))),
                Syntax.of(
                        "DROP VIEW (IF EXISTS )?" + NAME,
                        typed -> typed.onExisting(2, "drop_plain_view", Boolean.toString(typed.has(1)))),
                Syntax.of("SHOW VIEWS(?: (?:IN|FROM) " + NAME + ")?(?: (?:LIKE )?'([^']*+)')?", ViewSyntax::showPlain));
    }

    private static List<String> created(TypedStatement typed) {
        return Scala.list(((UnresolvedIdentifier)
                        definition(typed.spark(), typed.text()).view().child())
                .nameParts());
    }

    static Definition definition(String statement) {
        // Not the session's own parser, which would turn the statement into a call again.
        return definition(new SparkSqlParser(), statement);
    }

    private static Definition definition(ParserInterface spark, String statement) {
        Matcher create = CREATE.matcher(statement);
        if (create.matches()) {
            String text = create.group(2) + create.group(3);
            Optional<MatchResult> clause = PARTITIONING
                    .matcher(text)
                    .results()
                    .filter(found -> found.group(1) != null || found.group(2) != null)
                    .findFirst()
                    .filter(found -> found.group(2) != null);
            if (Catalyst.parsed(() -> spark.parsePlan(
                            clause.map(found -> text.substring(0, found.start()) + text.substring(found.end()))
                                    .orElse(text)))
                    instanceof CreateView view) {
                return new Definition(
                        view,
                        clause.map(found -> Scala.<Transform>list(((V2CreateTablePlan) Catalyst.parsed(
                                                () -> spark.parsePlan("CREATE TABLE t USING firth " + found.group())))
                                        .partitioning()))
                                .orElse(List.of())
                                .toArray(Transform[]::new));
            }
        }
        throw INVALID_ARGUMENT.error("A view's definition must be CREATE [MATERIALIZED] VIEW name AS query.");
    }

    /** Without a name it lists every view of the current catalog, or else of the session's first Firth catalog. */
    private static Optional<String> showMaterialized(TypedStatement typed) {
        List<String> name = typed.name(1);
        Stream<String> firths = CollectionConverters.asJava(
                        typed.session().conf().getAll())
                .keySet()
                .stream()
                .filter(key -> key.startsWith("spark.sql.catalog."))
                .map(key -> key.substring("spark.sql.catalog.".length()))
                .filter(typed::isFirth)
                .sorted();
        return typed.catalogOf(name, 0)
                .or(() -> firths.filter(any -> name.isEmpty()).findFirst())
                .map(catalog -> call(catalog, "list_views", typed.database(name)));
    }

    private static Optional<String> showPlain(TypedStatement typed) {
        List<String> name = typed.name(1);
        return typed.catalogOf(name, 0)
                .map(catalog -> call(
                        catalog,
                        "list_plain_views",
                        name.isEmpty()
                                ? typed.session().catalog().currentDatabase().replace("`", "")
                                : typed.database(name),
                        typed.part(2)));
    }
}
