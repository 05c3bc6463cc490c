package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.TablePath;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Which Kafka topic a table is, and the columns of one that holds Kafka's records as they are. */
public final class Topics {
    /** Its tables have the state of consumer groups and of transactions, and are no topics. */
    public static final String STATE_DATABASE = "_kafka";

    /** The attempt as which a commit has the batches of Kafka's producers. */
    public static final long PRODUCED_ATTEMPT = 1;

    public static final int KEY = 0;
    public static final int VALUE = 1;
    public static final int HEADERS = 2;
    public static final int TIMESTAMP = 3;

    /** The same as those of Spark's Kafka source. */
    public static final List<Field> RECORD = List.of(
            Field.of("key", DataType.BINARY),
            Field.of("value", DataType.BINARY),
            Field.of(
                    "headers",
                    DataType.array(
                            DataType.struct(Field.of("key", DataType.STRING), Field.of("value", DataType.BINARY)))),
            Field.of("timestamp", DataType.TIMESTAMP));

    private static final String DEFAULT_DATABASE = "default";
    private static final Pattern VALID = Pattern.compile("(?!\\.\\.?$)[a-zA-Z0-9._-]{1,249}");
    private static final Pattern AS_TABLE =
            Pattern.compile("(?:(?!default\\.|" + STATE_DATABASE + "\\.)([a-z0-9_-]{1,128})\\.)?([a-z0-9_-]{1,128})");

    private Topics() {}

    public static boolean isValidName(String topic) {
        return VALID.matcher(topic).matches();
    }

    /** The tables that could be the topic. The first that is there, and has it as its name, is. */
    public static List<TablePath> tablesFor(String topic) {
        Matcher name = AS_TABLE.matcher(topic);
        if (!name.matches()) {
            return List.of(escaped(topic));
        }
        return name.group(1) == null
                ? List.of(new TablePath(DEFAULT_DATABASE, topic))
                : List.of(escaped(topic), new TablePath(name.group(1), name.group(2)));
    }

    /** The table of a topic whose name has capitals or dots, or is too long. */
    public static TablePath escaped(String topic) {
        return new TablePath(
                DEFAULT_DATABASE,
                Ascii.truncate(topic.replace('.', '_'), 100, "") + "_"
                        + Hashing.sha256().hashString(topic, UTF_8).toString().substring(0, 12));
    }

    /** Empty for a table that is no topic. */
    public static Optional<String> nameOf(TableSpec table) {
        TablePath path = table.path();
        if (table.partitionColumns().length > 0 || table.meta().hasSavedQuery()) {
            return Optional.empty();
        }

        // A copy of such a table has the option too, under a name of its own.

        return table.find(TableOptions.TOPIC)
                .filter(topic -> escaped(topic).equals(path))
                .or(() -> Optional.of(path.database().equals(DEFAULT_DATABASE) ? path.name() : path.toString()))
                .filter(topic -> isValidName(topic) && tablesFor(topic).contains(path));
    }

    /** Whether it is a log table that begins with the columns of {@link #RECORD}. */
    public static boolean hasRecords(TableSpec table) {
        return !table.keyed()
                && table.schema().size() >= RECORD.size()
                && Lists.transform(table.schema().columns().subList(0, RECORD.size()), Topics::describe)
                        .equals(Lists.transform(RECORD, Topics::describe));
    }

    private static String describe(Field column) {
        return Ascii.toLowerCase(column.name() + " " + column.type());
    }

    static void check(TableSpec table) {
        for (Option<Boolean> option : List.of(TableOptions.TOPIC_COMPACT, TableOptions.TOPIC_APPEND_TIME)) {
            if (table.get(option) && (!hasRecords(table) || table.partitionColumns().length > 0)) {
                throw INVALID_OPTION.error(
                        "%s is for a log table without partitions that begins with the columns %s, and %s is none.",
                        option.name(), Lists.transform(RECORD, Topics::describe), table);
            }
        }
        if (table.find(TableOptions.TOPIC_DEAD_LETTERS).equals(Optional.of(table.path()))) {
            throw INVALID_OPTION.error("%s cannot be its own dead-letter table.", table);
        }
    }
}
