package io.firth.system.manual;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.lake.format.HadoopSettings;
import io.firth.node.Node;
import io.firth.spark.connect.SparkOptions;
import io.firth.spec.ConnectorRules;
import io.firth.spec.OptionSet;
import io.firth.spec.SubscriptionOptions;
import io.firth.spec.TableOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The option reference is made from the declarations. {@code -Dfirth.writeDocs} writes it anew. */
class OptionReferenceTest {
    private static final Path PAGE = Path.of("../docs/reference/options.md");

    @Test
    void thePageIsCurrent() throws IOException {
        String page = """
                # Options

                An unknown option is refused, and the error names the option that it resembles, if any. Names and values ignore letter case and surrounding spaces.
                Durations read as `30s`, `3 min` or `7d`, and sizes as `64mb` or `1gb`.

                `OptionReferenceTest` makes this page from the options' declarations when it runs with `-Dfirth.writeDocs`.
                """
                + section("Tables", "In `TBLPROPERTIES`. `ALTER TABLE` can change those marked *.", TableOptions.ALL)
                + section(
                        "Catalogs",
                        "As `spark.sql.catalog.NAME.OPTION`, or with `format(\"firth\")`, which also needs `table`. The `client.*` options serve the Java client too.",
                        SparkOptions.CONNECTION.and(OptionSet.of(HadoopSettings.OPTION)))
                + section(
                        "Reads", "As reader options, or in SQL as `FROM t WITH ('name' = 'value')`.", SparkOptions.READ)
                + section(
                        "Writes",
                        "As writer options, or in SQL as `INSERT INTO t WITH ('name' = 'value')`.",
                        SparkOptions.WRITE)
                + section(
                        "Subscriptions",
                        "Given when a [subscription](subscriptions.md) is made.",
                        SubscriptionOptions.ALL)
                + section(
                        "Connectors",
                        "Given when a [connector](connectors.md) is made. A source also takes `bucket.num`, `table.log.*` and `table.datalake.*`.",
                        ConnectorRules.OPTIONS)
                + section(
                        "Nodes",
                        "In the file of `firth server --config`, or as options of a catalog that has a `path`.",
                        Node.OPTIONS);
        if (System.getProperty("firth.writeDocs") != null) {
            Files.writeString(PAGE, page);
        }
        assertThat(Files.readString(PAGE)).isEqualToNormalizingNewlines(page);
    }

    private static String section(String title, String where, OptionSet options) {
        return "\n## " + title + "\n\n" + where + "\n\n| option | default | meaning |\n|---|---|---|\n"
                + options.options().stream()
                        .map(option -> "| `%s`%s | %s | %s |\n"
                                .formatted(
                                        option.name(),
                                        option.alterable() ? " *" : "",
                                        option.fallback() == null ? "" : "`" + option.fallback() + "`",
                                        option.doc()))
                        .collect(joining());
    }
}
