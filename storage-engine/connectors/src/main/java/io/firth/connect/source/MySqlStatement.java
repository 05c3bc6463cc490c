package io.firth.connect.source;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.proto.FormerUpstreamColumn;
import io.firth.proto.UpstreamColumn;
import io.firth.proto.UpstreamTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A statement in MySQL's log, and which tables' rows it may change. What it does not know to be harmless counts as a change. */
final class MySqlStatement {
    /** A comment, the marks around one that the server executes, a string, a quoted name, a word or a sign. */
    private static final Pattern TOKEN = Pattern.compile(
            "(?s)(?<skipped>/\\*M?!\\d*|\\*/|/\\*.*?\\*/|(?:--\\s|#)[^\\n]*+)|'(?:[^'\\\\]++|\\\\.|'')*+'|`(?:[^`]++|``)*+`|\"(?:[^\"]++|\"\")*+\"|[\\w$\\x{80}-\\x{10FFFF}]++|\\S");

    private static final Pattern WRITES =
            Pattern.compile("(INSERT|UPDATE|DELETE|REPLACE|LOAD|SELECT|DO|WITH|CALL)\\b.*|\\(.*", Pattern.DOTALL);
    private static final Pattern REPLACES_TABLES =
            Pattern.compile("(DROP|RENAME|REPAIR|CREATE OR REPLACE) TABLES? .*", Pattern.DOTALL);
    private static final Pattern MOVES_ROWS =
            Pattern.compile("(RENAME(?! (COLUMN|INDEX|KEY) )|EXCHANGE|CONVERT (TABLE|PARTITION)) .*", Pattern.DOTALL);

    private static final Pattern KEEPS_ROWS = Pattern.compile(
            "(ADD (CONSTRAINT|INDEX|KEY|UNIQUE|FULLTEXT|SPATIAL|FOREIGN|CHECK|PARTITION)|DROP (INDEX|KEY|FOREIGN|CHECK|CONSTRAINT)|RENAME (INDEX|KEY)"
                    + "|ALTER|COMMENT|AUTO_INCREMENT|ALGORITHM|LOCK|FORCE|(DIS|EN)ABLE KEYS|ENGINE( =)? INNODB)( .*)?"
                    + "|ADD (?!.* (DEFAULT(?! NULL)|NOT NULL|AS|AUTO_INCREMENT|SERIAL|KEY|TIMESTAMP(?! .*NULL)|SYSTEM)( |$))(?!PRIMARY|SYSTEM).*",
            Pattern.DOTALL);

    /** What a clause that changes a column may say after its type without changing a value. */
    private static final Pattern PLAIN_COLUMN =
            Pattern.compile("( (NOT NULL|NULL|DEFAULT (- )?\\S+( \\. \\d+)?|COMMENT \\?))*");

    private final String database;
    private final List<String> tokens;

    /** {@code database} is the session's. */
    MySqlStatement(String database, String text) {
        this.database = database;
        List<String> all = new ArrayList<>();
        Matcher matcher = TOKEN.matcher(text);
        while (matcher.find()) {
            if (matcher.group("skipped") == null) {
                all.add(matcher.group());
            }
        }
        boolean prefixed = spelled(all.subList(0, Math.min(2, all.size()))).equals("SET STATEMENT");
        tokens = all.subList(prefixed ? Iterables.indexOf(all, "FOR"::equalsIgnoreCase) + 1 : 0, all.size());
    }

    /** In upper case, with single spaces, and without what is in quotes. */
    private static String spelled(List<String> some) {
        return some.stream()
                .map(token -> isQuoted(token) || token.startsWith("'") ? "?" : Ascii.toUpperCase(token))
                .collect(joining(" "));
    }

    private static boolean isQuoted(String token) {
        return token.length() > 1 && (token.startsWith("`") || token.startsWith("\""));
    }

    private String name(int index) {
        return unquoted(tokens.get(index));
    }

    private static String unquoted(String token) {
        String mark = token.substring(0, 1);
        return isQuoted(token) ? token.substring(1, token.length() - 1).replace(mark + mark, mark) : token;
    }

    private boolean isDot(int index) {
        return index >= 0 && index < tokens.size() && tokens.get(index).equals(".");
    }

    private String head() {
        return spelled(tokens.subList(0, Math.min(6, tokens.size())));
    }

    boolean begins(String... words) {
        return (head() + " ").startsWith(String.join(" ", words) + " ");
    }

    String after(int words) {
        return String.join("", tokens.subList(words, tokens.size()));
    }

    /** Through triggers and functions it may write to any table there. */
    boolean writesRowsIn(String mirrored) {
        return WRITES.matcher(head()).matches()
                && (mirrored.equalsIgnoreCase(database)
                        || IntStream.range(0, tokens.size())
                                .anyMatch(i -> isDot(i + 1) && name(i).equalsIgnoreCase(mirrored)));
    }

    boolean drops(String mirrored) {
        return head().matches("(DROP|CREATE OR REPLACE) (DATABASE|SCHEMA) .*")
                && IntStream.range(2, tokens.size()).anyMatch(i -> name(i).equalsIgnoreCase(mirrored));
    }

    /** As {@code database.table}. There may be names among them that are not of tables. */
    Set<String> changedTables() {
        if (REPLACES_TABLES.matcher(head()).matches()) {
            return names(2, tokens.size());
        }
        if (!head().matches("ALTER (ONLINE )?(IGNORE )?TABLE .*")) {
            return Set.of();
        }
        int first = tableStart();
        int end = tableEnd();
        List<String> clauses = Lists.transform(clauses(end), MySqlStatement::spelledClause);
        if (clauses.stream().anyMatch(MOVES_ROWS.asMatchPredicate())) {
            return names(first, tokens.size());
        }
        // With IGNORE, a new unique index deletes rows.
        return !head().contains("IGNORE TABLE") && clauses.stream().allMatch(KEEPS_ROWS.asMatchPredicate())
                ? Set.of()
                : names(first, end);
    }

    private int tableStart() {
        int first = Iterables.indexOf(tokens, "TABLE"::equalsIgnoreCase) + 1;
        return first + (spelled(tokens.subList(first, tokens.size())).startsWith("IF EXISTS ") ? 2 : 0);
    }

    private int tableEnd() {
        return tableStart() + (isDot(tableStart() + 1) ? 3 : 1);
    }

    private static String spelledClause(List<String> clause) {
        return spelled(clause).replace(" IF NOT EXISTS ", " ");
    }

    /** Whether it may be one of which {@link #onlyMakes} holds, once the catalog has been asked. */
    boolean altersColumns() {
        return head().matches("ALTER (ONLINE )?TABLE .*")
                && clauses(tableEnd()).stream()
                        .map(MySqlStatement::spelledClause)
                        .anyMatch(clause -> clause.matches("(DROP|MODIFY|CHANGE|RENAME COLUMN) .*"));
    }

    /** Whether it changes no values, and makes only the changes that lead from the table's former columns to its present ones. */
    boolean onlyMakes(UpstreamTable table) {
        return altersColumns()
                && clauses(tableEnd()).stream()
                        .allMatch(clause ->
                                KEEPS_ROWS.matcher(spelledClause(clause)).matches()
                                        ? !addsColumn(clause)
                                        : makes(clause, table));
    }

    /** Next to a drop, the catalog could show it as a rename. */
    private static boolean addsColumn(List<String> clause) {
        return spelledClause(clause)
                .matches("ADD (?!(CONSTRAINT|INDEX|KEY|UNIQUE|FULLTEXT|SPATIAL|FOREIGN|CHECK|PARTITION) ).*");
    }

    private static boolean makes(List<String> clause, UpstreamTable table) {
        String verb = clause.isEmpty() ? "" : Ascii.toUpperCase(clause.get(0));
        List<String> rest = clause.subList(
                Math.min(clause.size(), clause.size() > 1 && clause.get(1).equalsIgnoreCase("COLUMN") ? 2 : 1),
                clause.size());
        Optional<FormerUpstreamColumn> found = table.getFormerColumnsList().stream()
                .filter(former ->
                        !rest.isEmpty() && former.getColumn().getName().equalsIgnoreCase(unquoted(rest.get(0))))
                .findFirst();
        if (found.isEmpty()) {
            return false;
        }
        FormerUpstreamColumn former = found.get();
        return switch (verb) {
            case "DROP" -> rest.size() == 1 && former.getSuccessor().isEmpty();
            case "RENAME" -> rest.size() == 3 && former.getSuccessor().equals(unquoted(rest.get(2)));
            case "MODIFY" -> defines(rest, former, table);
            case "CHANGE" -> defines(rest.subList(1, rest.size()), former, table);
            default -> false;
        };
    }

    /** Whether a column's definition is the one that the catalog has, and leaves its nulls alone. */
    private static boolean defines(List<String> definition, FormerUpstreamColumn former, UpstreamTable table) {
        Optional<UpstreamColumn> now = ColumnLineage.find(table, former.getSuccessor());
        if (now.isEmpty()
                || definition.size() < 2
                || !former.getSuccessor().equalsIgnoreCase(unquoted(definition.get(0)))) {
            return false;
        }
        String given = spelled(definition.subList(1, definition.size()));
        String type = spelled(new MySqlStatement("", now.get().getType().replaceFirst("int\\(\\d+\\)", "int")).tokens);

        return given.startsWith(type)
                && PLAIN_COLUMN.matcher(given.substring(type.length())).matches()
                && (former.getColumn().getRequired() || !given.contains("NOT NULL"));
    }

    private Set<String> names(int from, int to) {
        return IntStream.range(from, to)
                .filter(i -> !isDot(i) && !isDot(i + 1))
                .mapToObj(i -> (isDot(i - 1) ? name(i - 2) : database) + "." + name(i))
                .collect(toSet());
    }

    /** What is between the commas that are outside brackets. */
    private List<List<String>> clauses(int from) {
        List<List<String>> clauses = new ArrayList<>();
        int depth = 0;
        int start = from;
        for (int i = from; i <= tokens.size(); i++) {
            String token = i < tokens.size() ? tokens.get(i) : ",";
            depth += token.equals("(") ? 1 : token.equals(")") ? -1 : 0;
            if (depth == 0 && token.equals(",")) {
                clauses.add(tokens.subList(start, i));
                start = i + 1;
            }
        }
        return clauses;
    }
}
