package io.firth.spark.sys;

import static java.util.Objects.requireNonNull;

import io.firth.spark.errors.CalledBySpark;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.parser.ParserInterface;

/** A statement that Spark lacks. In a Firth catalog it stands for one that Spark has, most often the call of a procedure. */
public record Syntax(Pattern pattern, Function<TypedStatement, Optional<String>> meaning) {
    public static final String GAP = "(?:\\s|--[^\\n]*+|/\\*.*?\\*/)";

    /** One group. */
    public static final String NAME = "((?:`(?:[^`]|``)*+`|[\\p{L}\\p{N}_]++|\\s*+\\.\\s*+)++)";

    public static Syntax of(String words, Function<TypedStatement, Optional<String>> meaning) {
        return new Syntax(words(words), meaning);
    }

    /** A space in the pattern stands for any spaces and comments. */
    public static Pattern words(String pattern) {
        return Pattern.compile(
                GAP + "*+" + pattern.replace(" ", GAP + "++") + "(?:;|" + GAP + ")*+",
                Pattern.CASE_INSENSITIVE | Pattern.DOTALL);
    }

    /** Spark's parser with these statements. It is a proxy, since each release of Spark gives the interface more methods. */
    public static ParserInterface around(SparkSession session, ParserInterface spark, List<Syntax> statements) {
        return (ParserInterface) Proxy.newProxyInstance(
                ParserInterface.class.getClassLoader(),
                new Class<?>[] {ParserInterface.class},
                (proxy, method, arguments) -> {
                    if (method.getName().startsWith("parsePlan") && arguments[0] instanceof String text) {
                        arguments[0] = translate(session, spark, statements, text);
                    }
                    try {
                        return method.invoke(spark, arguments);
                    } catch (InvocationTargetException e) {
                        throw requireNonNull(e.getCause());
                    }
                });
    }

    @CalledBySpark
    private static String translate(SparkSession session, ParserInterface spark, List<Syntax> statements, String text) {
        for (Syntax syntax : statements) {
            Matcher parts = syntax.pattern.matcher(text);
            if (parts.matches()) {
                return syntax.meaning
                        .apply(new TypedStatement(session, spark, text, parts))
                        .orElse(text);
            }
        }
        return text;
    }
}
