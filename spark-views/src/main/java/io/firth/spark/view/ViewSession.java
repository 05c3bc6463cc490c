package io.firth.spark.view;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static java.util.stream.Collectors.joining;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Maps;
import io.firth.proto.ViewMeta;
import io.firth.spark.function.Packing;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.internal.SQLConf;
import scala.jdk.javaapi.CollectionConverters;

/** The Spark session in which a view's query means what it meant when the view was made, whoever refreshes it. */
final class ViewSession {
    /** The settings that change a query's result. */
    private static final Pattern MEANINGFUL = Pattern.compile(
            "spark\\.sql\\.(session\\.timeZone|caseSensitive|timestampType|mapKeyDedupPolicy|(group|order)By\\w+"
                    + "|columnNameOfCorruptRecord|(ansi|legacy|parser|decimalOperations|function|json|jsonGenerator|csv|variant)\\..*)");

    /** Their defaults depend on the machine or the release. */
    private static final List<String> ALWAYS_KEPT = List.of("spark.sql.session.timeZone", "spark.sql.ansi.enabled");

    private static final Map<String, String> OWN = Map.of(
            // It has no artifacts, and each isolated session compiles its generated code anew.
            "spark.sql.artifact.isolation.enabled", "false",
            // Or every list of keys would be compiled.
            "spark.sql.optimizer.inSetSwitchThreshold", "0",
            // These two rewrites make operators that have no rule.
            "spark.sql.optimizer.windowGroupLimitThreshold", "-1",
            "spark.sql.optimizer.excludedRules",
                    "org.apache.spark.sql.catalyst.optimizer.MergeScalarSubqueries,org.apache.spark.sql.catalyst.optimizer.MergeSubplans");

    private static final Cache<List<Object>, SparkSession> RECENT = CacheBuilder.newBuilder()
            .maximumSize(256)
            .expireAfterWrite(Duration.ofMinutes(10))
            .build();

    private ViewSession() {}

    /** How this session reads a query now. */
    static ViewMeta.Builder capture(SparkSession user, String catalog, String query) {
        ViewMeta.Builder view = ViewMeta.newBuilder()
                .setQuery(query)
                .setCatalog(catalog)
                .setCurrentCatalog(user.catalog().currentCatalog())
                .setCurrentDatabase(user.catalog().currentDatabase())
                .putAllSettings(Maps.filterKeys(settings(user), MEANINGFUL.asMatchPredicate()::test));
        ALWAYS_KEPT.forEach(name -> view.putSettings(name, user.conf().get(name)));
        return view;
    }

    private static Map<String, String> settings(SparkSession session) {
        return CollectionConverters.asJava(session.conf().getAll());
    }

    static SparkSession of(SparkSession user, String catalog, TableSpec view) {
        ViewMeta meta = view.isView() ? view.meta().getView() : view.meta().getSavedQuery();
        Supplier<SparkSession> opening =
                () -> view.isView() ? open(user, catalog, meta) : openPlain(user, catalog, meta);
        // A session remembers the files and functions of other catalogs.
        return meta.getExternal()
                ? opening.get()
                : RECENT.asMap()
                        .computeIfAbsent(List.of(user, catalog, view.meta().getUid()), absent -> opening.get());
    }

    /** {@code catalog} is what the user's session calls the view's catalog. */
    static SparkSession open(SparkSession user, String catalog, ViewMeta view) {
        SparkSession session = openPlain(user, catalog, view);
        prepareRefreshes(session, view);
        return session;
    }

    /** For a view whose query is only resolved there. */
    static SparkSession openPlain(SparkSession user, String catalog, ViewMeta view) {
        SparkSession session = user.newSession();
        SQLConf conf = session.sessionState().conf();
        String own = "spark.sql.catalog." + catalog;
        String original = "spark.sql.catalog." + view.getCatalog();
        settings(user).forEach(conf::setConfString);
        settings(session).keySet().stream()
                .filter(name -> MEANINGFUL.matcher(name).matches() || isUnder(original, name))
                .forEach(conf::unsetConf);
        settings(user).forEach((name, value) -> {
            if (isUnder(own, name)) {
                conf.setConfString(original + name.substring(own.length()), value);
            }
        });
        // Whoever may make a view must not get to set anything else in the session of whoever refreshes it.
        Maps.filterKeys(view.getSettingsMap(), MEANINGFUL.asMatchPredicate()::test)
                .forEach(conf::setConfString);

        // Spark looks for a catalog in the settings of the active session.
        return within(session, () -> {
            session.catalog().setCurrentCatalog(view.getCurrentCatalog());
            if (session.catalog().databaseExists(view.getCurrentDatabase())) {
                session.catalog().setCurrentDatabase(view.getCurrentDatabase());
            }
            return session;
        });
    }

    private static void prepareRefreshes(SparkSession session, ViewMeta view) {
        SQLConf conf = session.sessionState().conf();
        OWN.forEach(conf::setConfString);
        conf.setConfString(
                SourceTable.WIDTHS,
                view.getSourcesList().stream()
                        .map(source -> source.getUid() + "=" + source.getColumns() + ":" + source.getSchemaId())
                        .collect(joining(",")));
        register(session, "firth_digest", Packing::digest);

        register(session, "firth_exact_sum", arguments -> ExactSum.of(arguments).toAggregateExpression());
    }

    private static boolean isUnder(String prefix, String name) {
        return name.equals(prefix) || name.startsWith(prefix + ".");
    }

    private static void register(SparkSession session, String name, Function<List<Expression>, Expression> builder) {
        session.sessionState()
                .functionRegistry()
                .createOrReplaceTempFunction(name, arguments -> builder.apply(Scala.list(arguments)), "built-in");
    }

    /** Expressions take their settings from the active session when they are made. */
    static <T> T within(SparkSession session, Supplier<T> work) {
        SparkSession before = SparkSession.active();
        SparkSession.setActiveSession(session);
        try {
            // Newer Sparks pin the caller's settings while they analyze, which is when a procedure runs.
            return SQLConf.withExistingConf(session.sessionState().conf(), work::get);
        } finally {
            SparkSession.setActiveSession(before);
        }
    }

    /** For the first look at a new view's query. */
    static <T> T defining(SparkSession session, Supplier<T> analysis) {
        try {
            return within(session, analysis);
        } catch (Exception e) {
            if (String.valueOf(e.getMessage()).matches("(?s)\\[(TABLE_OR_VIEW_NOT_FOUND|UNRESOLVED_ROUTINE).*")) {
                throw INVALID_ARGUMENT.causedBy(
                        e,
                        "A view in a catalog outlasts its session, so it cannot use temporary views or functions. %s",
                        Refresh.describe(e));
            }
            throw e;
        }
    }

    static LogicalPlan analyze(SparkSession session, String query) {
        return Evaluator.dataset(
                        session,
                        Catalyst.parsed(() -> session.sessionState().sqlParser().parseQuery(query)))
                .queryExecution()
                .analyzed();
    }
}
