package io.firth.lake.parquet;

import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.lake.contract.LakeTesting;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A keyed round reads only the files and pages in which a key that it replaces may be. */
public interface RoundCostContract extends LakeTesting {
    @Test
    default void filesWithoutReplacedKeysAreNotRead() throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "1"));
        writeAndTier(path, rows(0, 1000, "a"));
        Path first;
        try (Stream<Path> files = Files.list(Path.of(CLUSTER.spec(path).meta().getLakeLocation(), "data"))) {
            first = files.findFirst().orElseThrow();
        }
        byte[] whole = Files.readAllBytes(first);

        Files.write(first, new byte[0]);
        writeAndTier(path, rows(1000, 2000, "a"));
        // With its footer and page index, but not its pages.
        byte[] withoutPages = whole.clone();
        Arrays.fill(withoutPages, 4, 200, (byte) 0);
        Files.write(first, withoutPages);
        writeAndTier(path, rows(1500, 2000, "b"));

        Files.write(first, whole);
        assertTiered(
                path,
                Stream.concat(rows(0, 1500, "a").stream(), rows(1500, 2000, "b").stream())
                        .toList());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void keysAreFoundInAnyPage(boolean text) throws Exception {
        TablePath path = create(TableDefinition.of(
                        Field.required("k", text ? DataType.STRING : DataType.INT), Field.of("v", DataType.INT))
                .withOption("primary.key", "k")
                .withOption("bucket.num", "1"));
        IntFunction<Object> key = i -> text ? (i % 2 == 0 ? "é" : "a".repeat(70)) + i : (Object) (i - 35_000);
        Set<Integer> updated = Set.of(0, 19_999, 20_000, 60_000, 69_999);
        writeAndTier(
                path,
                IntStream.range(0, 70_000)
                        .mapToObj(i -> Row.of(key.apply(i), 0))
                        .toList());
        writeAndTier(path, updated.stream().map(i -> Row.of(key.apply(i), 1)).toList());
        assertThat(lakeOnly(path))
                .hasSize(70_000)
                .filteredOn(row -> row.get(1).equals(1))
                .hasSameSizeAs(updated);
    }
}
