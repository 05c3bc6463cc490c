package io.firth.lake.delta;

import static io.firth.ErrorCode.LAKE_DIVERGED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Throwables;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.delta.kernel.Table;
import io.delta.kernel.defaults.engine.DefaultEngine;
import io.delta.kernel.engine.Engine;
import io.delta.kernel.exceptions.KernelException;
import io.delta.kernel.exceptions.TableNotFoundException;
import io.delta.kernel.internal.SnapshotImpl;
import io.firth.FirthException;
import io.firth.lake.format.FileSystems;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** A Delta table's {@code _delta_log}. Kernel replays it, and a commit is one file that must not exist yet. Thread-safe. */
final class DeltaLog {
    private final FileSystem files;
    private final Path table;
    private final KernelFiles access;
    private final Engine engine;
    private final Cache<Long, DeltaSnapshot> snapshots =
            CacheBuilder.newBuilder().concurrencyLevel(1).maximumSize(2).build();
    private volatile long latest = -1;

    DeltaLog(FileSystem files, Path table) {
        this.files = files;
        this.table = table;
        access = new KernelFiles(files);
        engine = DefaultEngine.create(access);
    }

    Path folder() {
        return new Path(table, "_delta_log");
    }

    Path file(long version, String suffix) {
        return new Path(folder(), String.format(Locale.ROOT, "%020d.%s", version, suffix));
    }

    /** As it is now, or -1 if there is no table. */
    long latestVersion() throws IOException {
        if (latest >= 0
                && FileSystems.listAfter(files, file(latest, "")).stream()
                        .map(file -> file.getPath().getName())
                        .filter(name -> name.matches("\\d{20}[.]json"))
                        .toList()
                        .equals(List.of(file(latest, "json").getName()))) {
            return latest;
        }
        try {
            DeltaSnapshot found = new DeltaSnapshot(engine, (SnapshotImpl)
                    Table.forPath(engine, table.toString()).getLatestSnapshot(engine));
            snapshots.put(found.version(), found);
            latest = found.version();
            return found.version();
        } catch (TableNotFoundException absent) {
            return -1;
        } catch (KernelException e) {
            throw unreadable(e);
        }
    }

    DeltaSnapshot at(long version) {
        try {
            return snapshots
                    .asMap()
                    .computeIfAbsent(
                            version,
                            absent -> new DeltaSnapshot(engine, (SnapshotImpl)
                                    Table.forPath(engine, table.toString()).getSnapshotAsOfVersion(engine, version)));
        } catch (KernelException e) {
            throw unreadable(e);
        }
    }

    /** Empty if a clean-up has removed what it takes to replay the version. */
    Optional<DeltaSnapshot> find(long version) {
        try {
            return Optional.of(at(version));
        } catch (FirthException e) {
            if (e.code() != LAKE_DIVERGED) {
                throw e;
            }
            return Optional.empty();
        }
    }

    private FirthException unreadable(KernelException failure) {
        return Throwables.getRootCause(failure) instanceof IOException
                ? FirthException.of(failure)
                : LAKE_DIVERGED.causedBy(failure, "Cannot read the Delta table at %s: %s", table, failure.getMessage());
    }

    /** Empty once a clean-up has removed the version. */
    Optional<List<ObjectNode>> actions(long version) throws IOException {
        try {
            return Optional.of(new String(access.read(file(version, "json")), UTF_8)
                    .lines()
                    .filter(line -> !line.isBlank())
                    .map(Json::parse)
                    .toList());
        } catch (FileNotFoundException removed) {
            return Optional.empty();
        }
    }

    /** Returns false if another writer has taken the version. */
    boolean commit(long version, List<ObjectNode> actions) throws IOException {
        byte[] content = actions.stream()
                .map(action -> Json.text(action) + "\n")
                .collect(joining())
                .getBytes(UTF_8);
        boolean committed = access.create(file(version, "json"), content);
        if (committed) {
            latest = version;
        }
        return committed;
    }
}
