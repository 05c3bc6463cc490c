package io.firth.lake.contract;

import static io.firth.testing.Rows.assertSameRows;

import com.google.common.util.concurrent.MoreExecutors;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.firth.client.read.Cut;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.HadoopSettings;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.lake.tiering.Adopter;
import io.firth.lake.tiering.BucketRunner;
import io.firth.lake.tiering.BucketWork;
import io.firth.lake.tiering.Detachment;
import io.firth.lake.tiering.LakeRepair;
import io.firth.lake.tiering.Round;
import io.firth.proto.LakeFile;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Seam;
import io.firth.proto.TierResult;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.FaultyFolder;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What the parts of the {@link LakeFormatContract} share. No worker runs, so only the tests tier. */
public interface LakeTesting {
    @RegisterExtension
    LakeCluster CLUSTER = new LakeCluster();

    Supplier<Configuration> HADOOP = HadoopSettings.lazily(CLUSTER.hadoopSettings());

    LakeFixture fixture();

    /** An empty folder for a lake. */
    default String newLocation() throws IOException {
        return CLUSTER.scratch().toString();
    }

    /** For a table whose test does not care where its lake is. */
    default TableDefinition placed(TableDefinition definition) {
        return definition;
    }

    default String locationIn(FaultyFolder folder) {
        return folder.location();
    }

    default TablePath create(TableDefinition definition) {
        return CLUSTER.create(placed(definition)
                .withOption("table.datalake.enabled", "true")
                .withOption("table.datalake.format", fixture().kind().name()));
    }

    /** Every file under a location. */
    default List<FileStatus> filesIn(String location) throws IOException {
        List<FileStatus> all = new ArrayList<>();
        for (FileStatus entry : FileSystems.list(files(location), FileSystems.path(location))) {
            all.addAll(entry.isFile() ? List.of(entry) : filesIn(entry.getPath().toString()));
        }
        return all;
    }

    default FileSystem files(String location) throws IOException {
        FileSystem files = FileSystems.of(HADOOP.get(), location);
        return files instanceof LocalFileSystem local ? local.getRaw() : files;
    }

    default String locationOf(TablePath path) {
        return CLUSTER.spec(path).meta().getLakeLocation();
    }

    /** Of a key and a value, in two buckets. */
    default TablePath create(boolean keyed) {
        return create((keyed ? TestTables.KEYED : TestTables.LOG)
                .withOption("bucket.num", "2")
                .withOption("bucket.key", "id"));
    }

    default LakeTable lake(TablePath path) {
        return LakeFormat.openLakeOf(CLUSTER.spec(path), HADOOP.get());
    }

    default Round round(TablePath path, ExecutorService writers) {
        return new Round(
                CLUSTER.connection().cluster(),
                CLUSTER.spec(path).id(),
                HADOOP.get(),
                BucketRunner.on(writers, CLUSTER.connection().cluster()));
    }

    @CanIgnoreReturnValue
    default TierResult tier(TablePath path) throws IOException {
        return round(path, MoreExecutors.newDirectExecutorService()).run();
    }

    default void writeAndTier(TablePath path, List<Row> rows) throws IOException {
        CLUSTER.write(path, rows);
        tier(path);
    }

    /** Passes the default retention time, and applies it. */
    default void expire(TablePath path) {
        CLUSTER.clock().advance(Duration.ofDays(8));
        CLUSTER.admin().expire(path);
    }

    default List<LakeFile> liveFiles(TablePath path) throws IOException {
        Set<ByteString> partitions =
                CLUSTER.connection().cluster().describe(CLUSTER.spec(path).id()).getPartitionsList().stream()
                        .map(PartitionMeta::getKey)
                        .collect(Collectors.toSet());
        return lake(path).files(lake(path).current().orElseThrow().id(), partitions);
    }

    default List<Row> lakeOnly(TablePath path) {
        return CLUSTER.read(path, CLUSTER.scan(path).lakeOnly());
    }

    /** Firth and the format's own reader both find these rows in the lake, and the table has no others. */
    default void assertTiered(TablePath path, List<Row> rows) throws Exception {
        assertSameRows(lakeOnly(path), rows);
        assertSameRows(CLUSTER.read(path), rows);
        assertSameRows(fixture().read(CLUSTER.spec(path)), rows);
    }

    /** Writes a round's files, and returns its commit, which tells the coordinator nothing. */
    default Callable<LakeSnapshot> prepareRound(TablePath path) throws IOException {
        Cluster cluster = CLUSTER.connection().cluster();
        LakeTable lake = lake(path);
        Optional<LakeSnapshot> base = lake.recover();
        Cut cut = Cut.take(cluster, CLUSTER.spec(path).id());
        List<byte[]> written = new ArrayList<>();
        for (Cut.Entry entry : cut.buckets()) {
            long from = base.map(snapshot -> snapshot.end(entry.id())).orElse(0L);
            written.add(new BucketWork(entry.bucket(), from, entry.end(), false)
                    .run(cluster, cut.table(), lake)
                    .files());
        }
        Seam seam = Seam.newBuilder()
                .setTableId(cut.table().id())
                .setTableUid(cut.table().meta().getUid())
                .setRound(base.map(snapshot -> snapshot.seam().getRound()).orElse(0L) + 1)
                .putAllMarks(LogMarks.of(cut))
                .putAllEnds(cut.offsets(Cut.Entry::end))
                .build();
        return () -> lake.commit(base, seam, written, Set.of());
    }

    /** Returns the lake's location. */
    default String detach(TablePath path) throws IOException {
        long id = CLUSTER.spec(path).id();
        return new Detachment(CLUSTER.connection().cluster(), id, HADOOP.get(), () -> CLUSTER.round(id))
                .run()
                .getLocation();
    }

    /** With the key {@code id}, or with none. */
    default TablePath adopt(String location, boolean keyed) throws IOException {
        return adopt(location, keyed ? List.of("id") : List.of());
    }

    default TablePath adopt(String location, List<String> key) throws IOException {
        return new Adopter(CLUSTER.connection().cluster(), HADOOP.get(), false)
                .adopt(TestTables.freshPath(), fixture().kind(), location, key, Optional.empty())
                .path();
    }

    default void repair(TablePath path) throws IOException {
        LakeRepair.undoForeignWrites(
                CLUSTER.connection().cluster(), CLUSTER.spec(path).id(), HADOOP.get());
        tier(path);
    }
}
