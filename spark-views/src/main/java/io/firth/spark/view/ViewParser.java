package io.firth.spark.view;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.ObjectArrays;
import io.firth.spark.errors.CalledBySpark;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableRules;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedIdentifier;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.CreateView;
import scala.jdk.javaapi.CollectionConverters;

/** Turns the statements about materialized views in a Firth catalog into calls of its procedures. Spark parses all else. */
final class ViewParser {
    private static final String GAP = "(?:\\s|--[^\\n]*+|/\\*.*?\\*/)";
    private static final String NAME = "((?:`(?:[^`]|``)*+`|[\\p{L}\\p{N}_]++|\\s*+\\.\\s*+)++)";
    private static final String EXPLAIN = "(?:EXPLAIN (?:(?:EXTENDED|FORMATTED) )?)";

    private static final Pattern CREATE = words(EXPLAIN + "?(CREATE (?:OR REPLACE )?)MATERIALIZED (VIEW\\b.*)");
    private static final Pattern EXPLAINED = words(EXPLAIN + "(?:REFRESH )?MATERIALIZED VIEW " + NAME);
    private static final Pattern REFRESH = words("REFRESH MATERIALIZED VIEW " + NAME + "( FULL)?");
    private static final Pattern DROP = words("DROP MATERIALIZED VIEW (IF EXISTS )?" + NAME);
    private static final Pattern ALTER = words("ALTER MATERIALIZED VIEW " + NAME + " (PAUSE|RESUME)");
    private static final Pattern SHOW = words("SHOW MATERIALIZED VIEWS(?: (?:IN|FROM) " + NAME + ")?");

    private final SparkSession session;
    private final ParserInterface spark;

    private ViewParser(SparkSession session, ParserInterface spark) {
        this.session = session;
        this.spark = spark;
    }

    /** A space in the pattern stands for any spaces and comments. */
    private static Pattern words(String pattern) {
        return Pattern.compile(
                GAP + "*+" + pattern.replace(" ", GAP + "++") + "(?:;|" + GAP + ")*+",
                Pattern.CASE_INSENSITIVE | Pattern.DOTALL);
    }

    /** A proxy, since each release of Spark gives the interface more methods. */
    static ParserInterface around(SparkSession session, ParserInterface spark) {
        ViewParser parser = new ViewParser(session, spark);
        return (ParserInterface) Proxy.newProxyInstance(
                ParserInterface.class.getClassLoader(),
                new Class<?>[] {ParserInterface.class},
                (proxy, method, arguments) -> {
                    if (method.getName().startsWith("parsePlan") && arguments[0] instanceof String statement) {
                        arguments[0] = parser.asCall(statement).orElse(statement);
                    }
                    try {
                        return method.invoke(spark, arguments);
                    } catch (InvocationTargetException e) {
                        throw requireNonNull(e.getCause());
                    }
                });
    }

    interface Parsing<T> {
        T parse() throws ParseException;
    }

    /** Spark's own error says the most, and Java would not let it pass unwrapped. */
    @SuppressWarnings("unchecked")
    static <T, E extends Exception> T parse(Parsing<T> parsing) throws E {
        try {
            return parsing.parse();
        } catch (ParseException e) {
            throw (E) e;
        }
    }

    static CreateView definition(ParserInterface spark, String statement) {
        Matcher create = CREATE.matcher(statement);
        if (create.matches()
                && parse(() -> spark.parsePlan(create.group(1) + create.group(2))) instanceof CreateView view) {
            return view;
        }
        throw INVALID_ARGUMENT.error("A view's definition must be CREATE MATERIALIZED VIEW name AS query.");
    }

    @CalledBySpark
    private Optional<String> asCall(String statement) {
        Matcher parts = CREATE.matcher(statement);
        if (parts.matches()) {
            List<String> name = Scala.list(
                    ((UnresolvedIdentifier) definition(spark, statement).child()).nameParts());
            return Ascii.toUpperCase(statement.substring(0, parts.start(1))).matches("(?s)" + GAP + "*+EXPLAIN.*")
                    ? catalogOf(name, 1).map(catalog -> call(catalog, "explain_definition", statement))
                    : onView(name, "create_view", statement);
        }
        if (parts.usePattern(EXPLAINED).matches()) {
            return onView(name(parts.group(1)), "explain_view");
        }
        if (parts.usePattern(REFRESH).matches()) {
            return onView(name(parts.group(1)), parts.group(2) == null ? "refresh_view" : "recompute_view");
        }
        if (parts.usePattern(DROP).matches()) {
            return onView(name(parts.group(2)), parts.group(1) == null ? "drop_view" : "drop_view_if_exists");
        }
        if (parts.usePattern(ALTER).matches()) {
            return onView(name(parts.group(1)), Ascii.toLowerCase(parts.group(2)) + "_view");
        }
        return parts.usePattern(SHOW).matches()
                ? show(parts.group(1) == null ? List.of() : name(parts.group(1)))
                : Optional.empty();
    }

    private List<String> name(String text) {
        return Scala.list(parse(() -> spark.parseMultipartIdentifier(text)));
    }

    private boolean startsWithCatalog(List<String> name, int otherParts) {
        return name.size() > otherParts
                && (name.get(0).equalsIgnoreCase("spark_catalog")
                        || session.conf().contains("spark.sql.catalog." + name.get(0)));
    }

    /** By its class name, since loading another catalog would connect it. */
    private boolean isFirth(String catalog) {
        return session.conf().get("spark.sql.catalog." + catalog, "").startsWith("io.firth.spark.");
    }

    /** Empty if it is not Firth's. */
    private Optional<String> catalogOf(List<String> name, int otherParts) {
        return Optional.of(
                        startsWithCatalog(name, otherParts)
                                ? name.get(0)
                                : session.catalog().currentCatalog())
                .filter(this::isFirth);
    }

    private Optional<String> onView(List<String> name, String procedure, String... more) {
        return catalogOf(name, 1).map(catalog -> {
            List<String> path = name.subList(startsWithCatalog(name, 1) ? 1 : 0, name.size());
            TableRules.checkName("view", path.get(path.size() - 1));
            String database = name.size() == 1 ? session.catalog().currentDatabase() + "." : "";
            return call(catalog, procedure, ObjectArrays.concat(database + String.join(".", path), more));
        });
    }

    /** Without a name it lists every view of the current catalog, or else of the session's first Firth catalog. */
    private Optional<String> show(List<String> name) {
        List<String> firths = CollectionConverters.asJava(session.conf().getAll()).keySet().stream()
                .filter(key -> key.startsWith("spark.sql.catalog."))
                .map(key -> key.substring("spark.sql.catalog.".length()))
                .filter(this::isFirth)
                .sorted()
                .toList();
        String database = String.join(".", name.subList(startsWithCatalog(name, 0) ? 1 : 0, name.size()));
        return catalogOf(name, 0)
                .or(() -> firths.stream().filter(any -> name.isEmpty()).findFirst())
                .map(catalog -> call(catalog, "list_views", database));
    }

    /** In hexadecimal, which no setting reads another way, and in which Spark substitutes no variables. */
    private static String call(String catalog, String procedure, String... arguments) {
        return Arrays.stream(arguments)
                .map(text -> "CAST(X'" + HexFormat.of().formatHex(text.getBytes(UTF_8)) + "' AS STRING)")
                .collect(joining(", ", "CALL " + SparkTypes.quoted(catalog) + ".sys." + procedure + "(", ")"));
    }
}
