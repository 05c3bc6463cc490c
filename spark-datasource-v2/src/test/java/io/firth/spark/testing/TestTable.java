package io.firth.spark.testing;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.DataStreamReader;

/** A new table in the shared session. In statements, {@code {t}} stands for it and {@code {t$x}} for a virtual table. */
public record TestTable(String name, boolean hasLake) {
    public static final String KEYED = "primary.key=k";

    private static final AtomicInteger NUMBERS = new AtomicInteger();

    /** Where a table's rows can be. */
    public enum Storage {
        NO_LAKE,
        PAIMON
    }

    public static TestTable unused() {
        return new TestTable("t" + NUMBERS.incrementAndGet(), false);
    }

    public static TestTable create(String definition, String... options) {
        return create(Storage.NO_LAKE, definition, options);
    }

    /** The definition is the columns, and after a slash any partition columns. Each option is {@code name=value}, or empty. */
    public static TestTable create(Storage storage, String definition, String... options) {
        Map<String, String> all = new TreeMap<>(Map.of("bucket.num", "3"));
        if (storage == Storage.PAIMON) {
            all.putAll(Map.of("table.datalake.enabled", "true", "table.datalake.freshness", "1d"));
        }
        Arrays.stream(options)
                .filter(option -> !option.isEmpty())
                .map(option -> option.split("=", 2))
                .forEach(pair -> all.put(pair[0], pair[1]));
        String[] parts = definition.split(" / ");
        TestTable table = new TestTable(unused().name, storage == Storage.PAIMON);
        table.sql("CREATE TABLE {t} (" + parts[0] + ")" + (parts.length > 1 ? " PARTITIONED BY (" + parts[1] + ")" : "")
                + " TBLPROPERTIES ("
                + all.entrySet().stream()
                        .map(option -> "'" + option.getKey() + "' = '" + option.getValue() + "'")
                        .collect(joining(", "))
                + ")");
        return table;
    }

    public Dataset<Row> query(String text) {
        return TestSpark.SPARK.sql(text.replaceAll("\\{t(\\$\\w+)?}", "`" + name + "$1`"));
    }

    @CanIgnoreReturnValue
    public List<String> sql(String text) {
        return TestSpark.rows(query(text));
    }

    public TestSpark.Ran run(String text) {
        return TestSpark.Ran.of(query(text));
    }

    public void insert(String source) {
        sql("INSERT INTO {t} " + source);
    }

    public List<String> rows() {
        return sql("SELECT * FROM {t}");
    }

    public void call(String procedure, String... more) {
        sql("CALL sys." + procedure
                + Stream.concat(Stream.of(name), Arrays.stream(more)).collect(joining("', '", "('", "')")));
    }

    /** Does nothing without a lake, so that one scenario serves every storage. */
    public void tier() {
        if (hasLake) {
            call("tier");
        }
    }

    /** Lets retention pass what earlier queries have read. */
    public void expire() {
        sql("SELECT name FROM sys.leases WHERE kind = 'scan' AND `table` = 'default." + name + "'")
                .forEach(lease -> sql("CALL sys.release_lease('" + lease + "')"));
        call("expire");
    }

    public Dataset<Row> stream(String suffix, String... options) {
        DataStreamReader reader = TestSpark.SPARK.readStream();
        Arrays.stream(options).map(option -> option.split("=", 2)).forEach(pair -> reader.option(pair[0], pair[1]));
        return reader.table("`" + name + suffix + "`");
    }
}
