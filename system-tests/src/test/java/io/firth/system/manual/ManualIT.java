package io.firth.system.manual;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ascii;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the manual's SQL, each page after the one that makes the tables of the examples. A {@code text} block is what the SQL before
 * it prints.
 */
@Tag("integration")
class ManualIT {
    private static final Pattern EXAMPLE =
            Pattern.compile("```sql\n(.*?)```\n(?:\n```text\n(.*?)```)?", Pattern.DOTALL);

    @TempDir
    Path folder;

    @Test
    void everyExampleRunsAndPrintsWhatIsShown() throws Exception {
        List<Path> pages = pages().stream()
                .sorted(Comparator.<Path, Boolean>comparing(page -> !page.endsWith("tables.md"))
                        .thenComparing(Comparator.naturalOrder()))
                .toList();
        StringBuilder script = new StringBuilder();
        List<String> shown = new ArrayList<>();
        for (Path page : pages) {
            for (MatchResult example :
                    EXAMPLE.matcher(Files.readString(page)).results().toList()) {
                script.append("SELECT '%s' AS page;\n%s;\n".formatted(page.getFileName(), example.group(1)));
                Optional.ofNullable(example.group(2)).ifPresent(rows -> shown.add(rows + "("));
            }
        }

        Child.Result result = new Child(
                        folder,
                        Map.of("FIRTH_CLASSPATH", Checkout.LANCE_JAR.toString()),
                        List.of(Checkout.LAUNCHER, "sql", "--data", "data", "-e", script))
                .finish();

        assertThat(result.status()).as("%s%s", result.out(), result.err()).isZero();
        assertThat(shown).isNotEmpty();
        assertThat(result.out()).containsSubsequence(shown);
    }

    @Test
    void everyLinkLeadsToAPageAndAHeading() throws IOException {
        List<Path> pages = new ArrayList<>(pages());
        pages.add(Checkout.HOME.resolve("README.md"));
        for (Path page : pages) {
            for (MatchResult link : Pattern.compile("]\\((?!https?:)([^)#]*)#?([^)]*)\\)")
                    .matcher(Files.readString(page))
                    .results()
                    .toList()) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                assertThat(target).as("a link in %s", page).exists();
                if (!link.group(2).isEmpty()) {
                    assertThat(Files.readAllLines(target).stream()
                                    .filter(line -> line.startsWith("#"))
                                    .map(line -> Ascii.toLowerCase(line)
                                            .replaceAll("^#+ |[^\\w -]", "")
                                            .replace(' ', '-')))
                            .as("%s in %s", link.group(), page)
                            .contains(link.group(2));
                }
            }
        }
    }

    private static List<Path> pages() throws IOException {
        try (Stream<Path> files = Files.walk(Checkout.HOME.resolve("docs"))) {
            return files.filter(file -> file.toString().endsWith(".md")).toList();
        }
    }
}
