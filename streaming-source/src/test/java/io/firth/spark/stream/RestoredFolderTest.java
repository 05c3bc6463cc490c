package io.firth.spark.stream;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.disk.Disk;
import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.table.TablePath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Lakes and streams' checkpoints that are newer than a data folder that was put back from a copy. */
@Tag("slow")
class RestoredFolderTest {
    private final Path data = TestSpark.scratch().resolve("data");
    private final String catalog = TestTable.unused().name();
    private final Path copy = data.resolveSibling("copy");

    @BeforeEach
    void useAFolderOfItsOwn() {
        Map.of("", TestSpark.CATALOG_CLASS, ".path", data.toString(), ".replication.groups", "1")
                .forEach((option, value) -> TestSpark.SPARK.conf().set("spark.sql.catalog." + catalog + option, value));
        sql("USE " + catalog + ".default");
    }

    @AfterEach
    void close() {
        sql("USE firth.default");
        TestSpark.restartNode();
    }

    private void takeCopy() throws IOException {
        TestSpark.restartNode();
        copy(data, copy);
    }

    private static void copy(Path from, Path to) throws IOException {
        Files.copy(from, to);
        for (Path child : Disk.list(from)) {
            copy(child, to.resolve(child.getFileName()));
        }
    }

    private void putCopyBack() throws IOException {
        TestSpark.restartNode();
        Disk.deleteTree(data);
        Files.move(copy, data);
    }

    private static void copyNewLines(Path files, Checkpoint checkpoint, TestTable sink) {
        checkpoint.run(TestSpark.SPARK.readStream().text(files.toString()).writeStream(), sink);
    }

    @Test
    void theRowsOfALakeThatIsAheadAreKeptAsTheManualSays() throws IOException {
        String options = "TBLPROPERTIES ('primary.key' = 'id', 'table.datalake.enabled' = 'true'%s)";
        String elsewhere = ", 'table.datalake.location' = '%s'".formatted(data.resolveSibling("lake"));
        sql("CREATE TABLE orders " + options.formatted(elsewhere) + " AS SELECT id, 'old' AS v FROM range(2)");
        takeCopy();
        sql("INSERT INTO orders VALUES (1, 'lost'), (2, 'lost'), (3, 'lost')");
        new Connection(TestSpark.cluster(catalog)).admin().tier(TablePath.parse("orders"));
        putCopyBack();
        sql("INSERT INTO orders VALUES (3, 'new'), (4, 'new')");
        assertThat(sql("SELECT count(*) FROM `orders$salvage`")).containsExactly("5");
        assertThat(sql("SELECT v FROM `orders$salvage` WHERE id = 2")).containsExactly("lost");

        sql("CREATE TABLE orders_kept " + options.formatted("") + " AS SELECT * FROM `orders$salvage`");
        sql("ALTER TABLE orders RENAME TO orders_old");
        sql("ALTER TABLE orders_kept RENAME TO orders");
        sql("DROP TABLE orders_old");

        new Connection(TestSpark.cluster(catalog)).admin().tier(TablePath.parse("orders"));
        assertThat(sql("SELECT * FROM `orders$lake`")).containsExactly("0|old", "1|lost", "2|lost", "3|new", "4|new");
    }

    @Test
    void aSinkThatHasLostBatchesIsRefused() throws IOException {
        Path files = Files.createDirectory(data.resolveSibling("lines"));
        TestTable some = TestTable.create("value STRING");
        TestTable all = TestTable.create("value STRING");
        Checkpoint ofSome = new Checkpoint();
        Checkpoint ofAll = new Checkpoint();
        Files.writeString(files.resolve("a"), "a");
        copyNewLines(files, ofSome, some);
        takeCopy();
        Files.writeString(files.resolve("b"), "b");
        copyNewLines(files, ofSome, some);
        copyNewLines(files, ofAll, all);
        putCopyBack();
        Files.writeString(files.resolve("c"), "c");

        assertFails(() -> copyNewLines(files, ofSome, some), "micro-batches 1 to 1", "restored from a backup");
        assertFails(() -> copyNewLines(files, ofAll, all), "micro-batches 0 to 0", all.name());
        assertThat(some.rows()).containsExactly("a");
        assertThat(all.rows()).isEmpty();

        TestTable another = TestTable.create("value STRING");
        copyNewLines(files, ofSome, another);
        assertThat(another.rows()).containsExactly("c");
    }

    @Test
    void aSourceIsRefusedEvenOnceTheLogHasGrown() throws IOException {
        TestTable t = TestTable.create("k BIGINT", "bucket.num=1");
        Checkpoint early = new Checkpoint();
        Checkpoint late = new Checkpoint();
        Checkpoint replaying = new Checkpoint();
        t.insert("VALUES (1)");
        early.drain(t.stream(""));
        replaying.drain(t.stream(""));
        takeCopy();
        t.insert("VALUES (2)");
        late.drain(t.stream(""));
        replaying.drain(t.stream(""));
        replaying.forgetLastBatch();
        putCopyBack();
        t.insert("VALUES (3), (4)");

        assertFails(() -> late.drain(t.stream("")), "restored from a backup", t.name());
        assertFails(
                () -> replaying.run(
                        t.stream("").writeStream().foreachBatch((VoidFunction2<Dataset<Row>, Long>)
                                (batch, id) -> assertThat(TestSpark.rows(batch)).isEmpty()),
                        null),
                "restored from a backup");
        assertThat(early.drain(t.stream(""))).containsExactly("3", "4");
    }
}
