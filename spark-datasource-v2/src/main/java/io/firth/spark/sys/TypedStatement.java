package io.firth.spark.sys;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import com.google.common.collect.ObjectArrays;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableRules;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.parser.ParserInterface;

/** A statement that matches a {@link Syntax}. The methods that give another in its place give none unless its catalog is Firth's. */
public record TypedStatement(SparkSession session, ParserInterface spark, String text, MatchResult parts) {
    public boolean has(int group) {
        return parts.group(group) != null;
    }

    /** Empty if the statement leaves it out. */
    public String part(int group) {
        return Strings.nullToEmpty(parts.group(group));
    }

    /** The parts of the name in a group. */
    public List<String> name(int group) {
        return has(group) ? Scala.list(Catalyst.parsed(() -> spark.parseMultipartIdentifier(part(group)))) : List.of();
    }

    /** {@code otherParts} is how many a name has at least without its catalog. */
    private boolean startsWithCatalog(List<String> name, int otherParts) {
        return name.size() > otherParts
                && (name.get(0).equalsIgnoreCase("spark_catalog")
                        || session.conf().contains("spark.sql.catalog." + name.get(0)));
    }

    /** By its class name, since loading another catalog would connect it. */
    public boolean isFirth(String catalog) {
        return session.conf().get("spark.sql.catalog." + catalog, "").startsWith("io.firth.spark.");
    }

    public Optional<String> catalogOf(List<String> name, int otherParts) {
        return Optional.of(
                        startsWithCatalog(name, otherParts)
                                ? name.get(0)
                                : session.catalog().currentCatalog())
                .filter(this::isFirth);
    }

    /** Of a database's name. Empty if it is only a catalog's. */
    public String database(List<String> name) {
        return String.join(".", name.subList(startsWithCatalog(name, 0) ? 1 : 0, name.size()));
    }

    /** As {@code database.table}. */
    public String path(List<String> name) {
        TableRules.checkName("table or view", name.get(name.size() - 1));
        return (name.size() == 1 ? session.catalog().currentDatabase() + "." : "")
                + String.join(".", name.subList(startsWithCatalog(name, 1) ? 1 : 0, name.size()));
    }

    /** A temporary view comes before a table of its name. */
    public boolean isTemporary(List<String> name) {
        return session.sessionState().catalog().isTempView(Scala.seq(name));
    }

    /** Calls a procedure whose first argument is the table. */
    public Optional<String> on(List<String> name, String procedure, String... more) {
        return catalogOf(name, 1).map(catalog -> call(catalog, procedure, ObjectArrays.concat(path(name), more)));
    }

    /** The same for a table that must exist. */
    public Optional<String> onExisting(int group, String procedure, String... more) {
        return isTemporary(name(group)) ? Optional.empty() : on(name(group), procedure, more);
    }

    public static String call(String catalog, String procedure, String... arguments) {
        return callWithSql(
                catalog,
                procedure,
                Arrays.stream(arguments).map(TypedStatement::literal).toList());
    }

    public static String callWithSql(String catalog, String procedure, List<String> arguments) {
        return "CALL " + SparkTypes.quoted(catalog) + ".sys." + procedure + "(" + String.join(", ", arguments) + ")";
    }

    /** In hexadecimal, which no setting reads another way, and in which Spark substitutes no variables. */
    public static String literal(String text) {
        return "CAST(X'" + HexFormat.of().formatHex(text.getBytes(UTF_8)) + "' AS STRING)";
    }
}
