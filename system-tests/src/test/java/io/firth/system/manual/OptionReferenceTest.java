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

                This page lists every option, grouped by where you set it. The [glossary](../concepts/glossary.md) explains the terms.

                Write a duration as `30s`, `3 min` or `7d`, and a size as `64mb` or `1gb`. Letter case and surrounding spaces do not matter in names or values.

                Firth refuses an option that it does not know. If the name resembles a known one, the error says which.

                The page is generated from the options' declarations in the code. To write it again, run `OptionReferenceTest` with `-Dfirth.writeDocs`.
                """
                + section(
                        "Tables",
                        "Set these in a table's `TBLPROPERTIES`. `ALTER TABLE` can change the ones that are marked with *.",
                        TableOptions.ALL)
                + section(
                        "Catalogs",
                        "Set these in Spark as `spark.sql.catalog.NAME.OPTION`. They are also options of `format(\"firth\")`, which needs the option `table` as well. The Java client takes the `client.*` options too.",
                        SparkOptions.CONNECTION.and(OptionSet.of(HadoopSettings.OPTION)))
                + section(
                        "Reads",
                        "Set these with `.option(...)` on a reader, or in SQL as `FROM t WITH ('name' = 'value')`.",
                        SparkOptions.READ)
                + section(
                        "Writes",
                        "Set these with `.option(...)` on a writer, or in SQL as `INSERT INTO t WITH ('name' = 'value')`.",
                        SparkOptions.WRITE)
                + section(
                        "Subscriptions",
                        "Give these when you create a [subscription](../guides/subscriptions.md).",
                        SubscriptionOptions.ALL)
                + section(
                        "Connectors",
                        "Give these when you create a [connector](../guides/connectors.md). A source also takes `bucket.num`, `table.log.*` and `table.datalake.*`, for the tables that it creates.",
                        ConnectorRules.OPTIONS)
                + section(
                        "Nodes",
                        "Set these in the config file of `firth server --config`. For an embedded node, set them as options of the catalog that has the `path`.",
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
