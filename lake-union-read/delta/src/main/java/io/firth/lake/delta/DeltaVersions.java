package io.firth.lake.delta;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Strings;
import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import com.google.common.collect.Iterators;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.delta.standalone.DeltaLog;
import io.delta.standalone.Operation;
import io.delta.standalone.OptimisticTransaction;
import io.delta.standalone.VersionLog;
import io.delta.standalone.actions.Action;
import io.delta.standalone.actions.AddFile;
import io.delta.standalone.actions.FileAction;
import io.delta.standalone.actions.Metadata;
import io.delta.standalone.actions.RemoveFile;
import io.delta.standalone.actions.SetTransaction;
import io.delta.standalone.exceptions.DeltaConcurrentModificationException;
import io.delta.standalone.types.StructType;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.ParquetRows;
import io.firth.lake.parquet.ParquetSchemas;
import io.firth.lake.parquet.SeamFiles;
import io.firth.lake.parquet.TableLog;
import io.firth.proto.FileChanges;
import io.firth.proto.LakeFile;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.schema.MessageType;

/** A Delta table's versions. A seam's number is the version of Firth's application transaction, which outlasts the log's clean-up. */
final class DeltaVersions implements TableLog {
    private static final String APPLICATION = "firth";

    private static final Pattern COUNT = Pattern.compile("\\{\"numRecords\":(\\d+)");

    private final LakeFolder folder;
    private final TableSpec table;
    private final Supplier<DeltaLog> log;

    DeltaVersions(LakeFolder folder) {
        this.folder = folder;
        table = folder.table();
        log = Suppliers.memoize(() -> DeltaLog.forTable(LogStores.configure(folder), folder.path()));
    }

    DeltaLog log() {
        return log.get();
    }

    private static long seamOf(List<Action> actions) {
        return actions.stream()
                .filter(action ->
                        action instanceof SetTransaction set && set.getAppId().equals(APPLICATION))
                .mapToLong(action -> ((SetTransaction) action).getVersion())
                .findAny()
                .orElse(-1);
    }

    /** Empty once the log's clean-up has removed the version. */
    private Optional<List<Action>> actions(long version) {
        Iterator<VersionLog> changes = log().getChanges(version, false);
        return Optional.ofNullable(Iterators.getNext(changes, null))
                .filter(found -> found.getVersion() == version)
                .map(VersionLog::getActions);
    }

    /** Delta's own writers turn an empty partition value into null, even when they only compact. */
    private static boolean changesRows(Action action) {
        return (action instanceof FileAction file && file.isDataChange())
                || (action instanceof RemoveFile removed
                        && removed.getPartitionValues() != null
                        && removed.getPartitionValues().containsValue(""));
    }

    /** Reads go by the last version that only compacted, since another tool's VACUUM may take the files of Firth's own. */
    @Override
    public Head head() {
        OptimisticTransaction now = log().startTransaction();
        long latest = now.readVersion();
        long seam = latest < 0 ? -1 : now.txnVersion(APPLICATION);
        long foreign = -1;
        for (long version = latest; version >= 0; version--) {
            Optional<List<Action>> actions = actions(version);
            if (actions.isEmpty() || seamOf(actions.get()) >= 0) {
                break;
            }
            foreign = actions.get().stream().anyMatch(DeltaVersions::changesRows) ? version : foreign;
        }
        return new Head(latest, seam, foreign < 0 ? latest : foreign - 1, foreign);
    }

    @Override
    public Optional<Own> ownUpTo(long upTo) throws IOException {
        for (long version = upTo; version >= 0; version--) {
            Optional<Long> seam = actions(version).map(DeltaVersions::seamOf);
            if (seam.isEmpty()) {
                break;
            }
            if (seam.get() >= 0) {
                // Delta's log outlasts the files of the versions that Firth has given up.
                return new SeamFiles(folder).exists(seam.get())
                        ? Optional.of(new Own(version, seam.get()))
                        : Optional.empty();
            }
        }
        return Optional.empty();
    }

    private List<AddFile> allFiles(long version) {
        return (log().snapshot().getVersion() == version ? log().snapshot() : log().getSnapshotForVersionAsOf(version))
                .getAllFiles();
    }

    private String location(AddFile file) {
        return new Path(folder.path(), new Path(URI.create(file.getPath()))).toString();
    }

    @Override
    public List<LakeFile> files(long version) throws IOException {
        List<LakeFile> files = new ArrayList<>();
        for (AddFile file : allFiles(version)) {
            files.add(LakeFile.newBuilder()
                    .setPath(location(file))
                    .setLength(file.getSize())
                    .setRows(rows(file))
                    .setPartitionKey(DeltaSchemas.key(table, file.getPartitionValues()))
                    .build());
        }
        return files;
    }

    private long rows(AddFile file) throws IOException {
        // It is the first field that Delta writes, so no column of that name can be taken for it.
        Matcher count = COUNT.matcher(Strings.nullToEmpty(file.getStats()));
        return count.lookingAt() ? Long.parseLong(count.group(1)) : ParquetRows.countRows(folder, location(file));
    }

    @Override
    public void ensureSchema() throws IOException {
        OptimisticTransaction transaction = log().startTransaction();
        StructType wanted = DeltaSchemas.of(table.schema().columns());
        List<String> partitioning = table.names(table.partitionColumns());
        boolean isNew = transaction.readVersion() < 0;
        if (isNew) {
            folder.checkUnused();
        }
        Metadata found = isNew
                ? Metadata.builder()
                        .schema(new StructType())
                        .partitionColumns(partitioning)
                        // Delta's own clean-up knows of no lease.
                        .configuration(Map.of("delta.enableExpiredLogCleanup", "false"))
                        .build()
                : transaction.metadata();
        int known = requireNonNull(found.getSchema()).length();
        if (known > wanted.length()
                || !found.getPartitionColumns().equals(partitioning)
                || !found.getSchema()
                        .getCatalogString()
                        .equals(DeltaSchemas.of(table.schema().columns().subList(0, known))
                                .getCatalogString())) {
            throw folder.diverged("another tool has altered the lake's schema or partitioning to "
                    + found.getSchema().getCatalogString() + " by " + found.getPartitionColumns());
        }
        if (known < wanted.length()) {
            transaction.updateMetadata(found.copyBuilder().schema(wanted).build());
            commit(transaction, List.of(), isNew ? Operation.Name.CREATE_TABLE : Operation.Name.ADD_COLUMNS);
        }
    }

    @Override
    public MessageType fileSchema() {
        return ParquetSchemas.of(table.schema().columns(), DeltaSchemas.DIALECT);
    }

    @Override
    public boolean deletesByPosition() {
        return false;
    }

    @Override
    public long commit(long latest, long seam, FileChanges changes) {
        return commit(latest, seam, changes, true);
    }

    /** It repeats the last seam, which marks it as Firth's. */
    @Override
    public long commitCompaction(long latest, long seam, FileChanges changes) {
        return commit(latest, seam, changes, false);
    }

    private long commit(long latest, long seam, FileChanges changes, boolean changesRows) {
        OptimisticTransaction transaction = log().startTransaction();
        if (transaction.readVersion() != latest) {
            throw folder.conflict();
        }
        // Having read these, the commit fails if another worker or writer gets in first.
        transaction.txnVersion(APPLICATION);
        transaction.readWholeTable();
        long now = System.currentTimeMillis();
        List<Action> actions = new ArrayList<>(List.of(new SetTransaction(APPLICATION, seam, Optional.empty())));
        Set<String> removed =
                changes.getRemovedList().stream().map(LakeFile::getPath).collect(Collectors.toSet());
        allFiles(latest).stream()
                .filter(file -> removed.contains(location(file)))
                .forEach(file -> actions.add(file.remove(now, changesRows)));
        for (LakeFile file : changes.getAddedList()) {
            actions.add(new AddFile(
                    folder.data().getName() + "/" + new Path(file.getPath()).getName(),
                    DeltaSchemas.partitionValues(table, file.getPartitionKey()),
                    file.getLength(),
                    now,
                    changesRows,
                    statistics(file),
                    null));
        }
        return commit(
                transaction, actions, removed.isEmpty() || !changesRows ? Operation.Name.WRITE : Operation.Name.MERGE);
    }

    /** As a JSON string with its quotes, since the library copies the text into its log as it is. */
    private static String statistics(LakeFile file) {
        return "\"{\\\"numRecords\\\":" + file.getRows() + "}\"";
    }

    @CanIgnoreReturnValue
    private long commit(OptimisticTransaction transaction, List<Action> actions, Operation.Name operation) {
        try {
            return transaction
                    .commit(actions, new Operation(operation), "Firth")
                    .getVersion();
        } catch (DeltaConcurrentModificationException lost) {
            throw folder.conflict();
        }
    }

    /** Delta has no way to stop another tool's VACUUM, which is left to delete that tool's files. */
    @Override
    public void expireBefore(long seam) throws IOException {
        SeamFiles seams = new SeamFiles(folder);
        seams.deleteBefore(seam);
        Optional<Own> oldest = oldestKept();
        if (oldest.isPresent()) {
            deleteUnused(oldest.get(), seams.writtenAt(oldest.get().seam()));
        }
    }

    @Override
    public void removeOrphans(long modifiedBefore) throws IOException {
        Optional<Own> oldest = oldestKept();
        if (oldest.isPresent()) {
            deleteUnused(oldest.get(), modifiedBefore);
            DeltaLogFiles.trim(folder, oldest.get().version());
        }
    }

    private Optional<Own> oldestKept() throws IOException {
        Optional<Own> oldest = Optional.empty();
        for (long low = 0, high = log().update().getVersion(); low <= high; ) {
            long middle = (low + high) >>> 1;
            Optional<Own> found = ownUpTo(middle);
            if (found.isPresent()) {
                oldest = found;
                high = found.get().version() - 1;
            } else {
                low = middle + 1;
            }
        }
        return oldest;
    }

    private void deleteUnused(Own oldest, long modifiedBefore) throws IOException {
        Set<String> used = new HashSet<>();
        allFiles(oldest.version()).forEach(file -> used.add(FileNames.of(location(file))));
        log().getChanges(oldest.version(), true)
                .forEachRemaining(later -> Iterables.filter(later.getActions(), AddFile.class)
                        .forEach(file -> used.add(FileNames.of(location(file)))));
        folder.deleteIn(folder.data(), modifiedBefore, name -> FileNames.isOwn(name) && !used.contains(name));
    }
}
