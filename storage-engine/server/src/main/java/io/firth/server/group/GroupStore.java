package io.firth.server.group;

import static io.firth.ErrorCode.CORRUPT_DATA;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.disk.Disk;
import io.firth.proto.BucketMeta;
import io.firth.proto.GroupState;
import io.firth.proto.IdRange;
import io.firth.proto.Seals;
import io.firth.proto.Standing;
import io.firth.proto.TableMeta;
import io.firth.server.kv.KvMemory;
import io.firth.server.kv.KvStore;
import io.firth.server.kv.TrialWrites;
import io.firth.server.log.LogFiles;
import io.firth.server.log.RemoteCache;
import io.firth.server.log.Segment;
import io.firth.server.scheduling.Scheduler;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Framing;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables, buckets and files of one replica group. */
final class GroupStore implements Closeable {
    private static final Framing MANIFEST = new Framing("FGRP", 2);

    private final Path folder;
    private final LogFiles files;
    private final Scheduler scheduler;
    private final RunningDigest digest = new RunningDigest();
    private final Incarnations incarnations;
    private final KvStore kv;
    private final Fences fences;
    private final Object remoteNames = new Object();
    private final BucketSeals seals = new BucketSeals();
    private final NavigableMap<Long, TableSpec> tables = new ConcurrentSkipListMap<>();
    private final Set<Long> droppedTables = new ConcurrentSkipListSet<>();
    private final NavigableMap<Long, HostedBucket> buckets = new ConcurrentSkipListMap<>();
    /** By commit id: the buckets that have staged batches of it. */
    private final NavigableMap<Long, Set<Long>> staging = new ConcurrentSkipListMap<>();

    private final SortedMap<Long, Long> published = new TreeMap<>();

    private final SortedMap<Long, IdPool> ids = new TreeMap<>();

    GroupStore(Path folder, KvMemory memory, long segmentBytes, RemoteCache remote, Scheduler scheduler) {
        this.folder = folder;
        this.scheduler = scheduler;
        incarnations = new Incarnations(scheduler.randomId(), this::buckets);
        files = new LogFiles(folder.resolve("log"), segmentBytes, remote);
        kv = new KvStore(folder.resolve("kv"), memory);
        fences = new Fences(kv);
    }

    /**
     * The live folder is never trusted after a stop: it is made anew from the checkpoint, and the Raft log is replayed.
     */
    void restore(@Nullable Path checkpoint) throws IOException {
        Disk.deleteTree(folder);
        Files.createDirectories(files.folder());
        if (checkpoint == null) {
            return;
        }
        GroupState state = manifestOf(checkpoint);
        state.getTablesList().forEach(this::define);
        droppedTables.addAll(state.getDroppedTablesList());
        published.putAll(state.getPublishedMap());
        digest.restore(state.getDigest());
        fences.restore(state.getFencesList());
        state.getSealsList().forEach(saved -> seals.set(saved, seal -> true));
        incarnations.restore(state.getIncarnations());
        state.getUnusedIdsList().forEach(this::grant);
        for (BucketMeta meta : state.getBucketsList()) {
            HostedBucket bucket = put(meta);
            for (Segment file : bucket.files()) {
                file.restoreFrom(checkpoint);
            }
        }
        kv.restore(checkpoint.resolve("kv"));
    }

    static GroupState manifestOf(Path checkpoint) throws IOException {
        Path manifest = checkpoint.resolve("manifest");
        if (!Files.exists(manifest)) {
            throw CORRUPT_DATA.error("%s is missing.", manifest);
        }
        return MANIFEST.unwrap(Files.readAllBytes(manifest), GroupState.parser(), manifest);
    }

    void syncAhead(long leastBytes) throws IOException {
        for (HostedBucket bucket : buckets.values()) {
            for (Segment file : bucket.files()) {
                file.syncAhead(leastBytes);
            }
        }
    }

    GroupState state() {
        GroupState.Builder state = GroupState.newBuilder()
                .addAllDroppedTables(droppedTables)
                .putAllPublished(published)
                .addAllFences(fences.save())
                .addAllSeals(seals.save())
                .setIncarnations(incarnations.save())
                .setDigest(digest.latest());
        tables.values().forEach(table -> state.addTables(table.meta()));
        ids.values().forEach(pool -> state.addAllUnusedIds(pool.save()));
        buckets.values().forEach(bucket -> state.addBuckets(bucket.meta()));
        return state.build();
    }

    void checkpoint(Path target) throws IOException {
        for (HostedBucket bucket : buckets.values()) {
            for (Segment file : bucket.files()) {
                file.linkInto(target);
            }
        }
        kv.checkpoint(target.resolve("kv"));
        Disk.replace(target.resolve("manifest"), MANIFEST.wrap(state()));
    }

    Scheduler scheduler() {
        return scheduler;
    }

    RunningDigest digest() {
        return digest;
    }

    Incarnations incarnations() {
        return incarnations;
    }

    Collection<HostedBucket> buckets() {
        return buckets.values();
    }

    KvStore kv() {
        return kv;
    }

    Fences fences() {
        return fences;
    }

    BucketSeals seals() {
        return seals;
    }

    /** Returns how many bytes of files went. */
    long seal(Seals given) throws IOException {
        long tableId = given.getTableId();
        if (isDropped(tableId)) {
            return 0;
        }
        seals.set(given, seal -> {
            HostedBucket bucket = bucketForRead(tableId, seal.getBucket());
            return bucket.log().end() == seal.getEnd() && bucket.stagedCommits().isEmpty();
        });
        TableSpec table = tables.get(tableId);
        long freed = 0;
        for (IdRange ids : given.getRemovedList()) {
            for (HostedBucket bucket :
                    List.copyOf(buckets.subMap(ids.getFirst(), ids.getEnd()).values())) {
                if (table != null && bucket.tableId() == tableId) {
                    freed += remove(table, bucket);
                }
            }
        }
        return freed;
    }

    /** What it spills is no part of a checkpoint, so a restart removes that. */
    TrialWrites newTrial(TableSpec table) {
        return new TrialWrites(kv, table, newScratchPath());
    }

    Path newScratchPath() {
        return folder.resolve("scratch-" + UUID.randomUUID());
    }

    /**
     * Held from the upload of a rewritten segment until the log has it, in which time a sweep would take it for left
     * over.
     */
    Object remoteNames() {
        return remoteNames;
    }

    /**
     * The table as the group knows it, if that is later than the given one. It then has all versions that the group's
     * rows have.
     */
    TableSpec newest(TableSpec table) {
        TableSpec known = tables.get(table.id());
        return known != null && known.meta().getRevision() > table.meta().getRevision() ? known : table;
    }

    @Nullable
    TableSpec table(long id) {
        return tables.get(id);
    }

    boolean isDropped(long tableId) {
        return droppedTables.contains(tableId);
    }

    void define(TableMeta meta) {
        TableSpec known = tables.get(meta.getId());
        if (!isDropped(meta.getId()) && (known == null || known.meta().getRevision() < meta.getRevision())) {
            tables.put(meta.getId(), new TableSpec(meta));
        }
    }

    /** Returns how many bytes of files went. */
    long drop(long tableId) throws IOException {
        droppedTables.add(tableId);
        published.remove(tableId);
        ids.remove(tableId);
        fences.forget(tableId);
        seals.forget(tableId);
        TableSpec table = tables.remove(tableId);
        long freed = 0;
        for (HostedBucket bucket : List.copyOf(buckets.values())) {
            if (table != null && bucket.tableId() == tableId) {
                freed += remove(table, bucket);
            }
        }
        return freed;
    }

    /** Returns how many bytes of files went. */
    @CanIgnoreReturnValue
    long remove(TableSpec table, HostedBucket bucket) throws IOException {
        buckets.remove(bucket.id());
        return deleteContent(table, bucket);
    }

    private long deleteContent(TableSpec table, HostedBucket bucket) throws IOException {
        incarnations.forgetBucket(bucket.id());
        long freed = 0;
        for (Segment file : bucket.files()) {
            file.delete();
            freed += file.length();
        }
        if (table.keyed()) {
            kv.dropBucket(bucket.id());
        }
        return freed;
    }

    /** Null for a bucket that nothing was written to. */
    @Nullable
    HostedBucket bucket(long id) {
        return buckets.get(id);
    }

    HostedBucket bucketForWrite(long tableId, long id) {
        return buckets.computeIfAbsent(id, absent -> emptyBucket(tableId, id));
    }

    /** In place of any that has its id, whose files it may go on with. */
    @CanIgnoreReturnValue
    HostedBucket put(BucketMeta meta) {
        HostedBucket bucket = new HostedBucket(files, meta, scheduler);
        buckets.put(bucket.id(), bucket);
        noteCommitsOf(bucket);
        return bucket;
    }

    /** The staged batches in a copy count only once it has arrived. */
    void noteCommitsOf(HostedBucket bucket) {
        Standing standing = bucket.standing();
        Stream.concat(
                        Stream.of(standing.getFilledBy(), standing.getLeavingBy()),
                        standing.getElsewhere() ? Stream.empty() : bucket.stagedCommits().stream())
                .filter(commit -> commit != 0)
                .forEach(commit -> noteStaged(commit, bucket));
    }

    /**
     * Deletes all that the group has of a bucket, and takes another state for it. Returns how many bytes of files went.
     */
    @CanIgnoreReturnValue
    long replace(TableSpec table, HostedBucket old, BucketMeta.Builder next) throws IOException {

        // First, so that no reader finds the bucket missing, and so empty.

        put(next.setId(old.id())
                .setTableId(table.id())
                .setNextFile(old.meta().getNextFile())
                .build());
        return deleteContent(table, old);
    }

    /** Refuses a bucket that another group has. */
    void checkHere(long id) {
        HostedBucket bucket = buckets.get(id);
        if (bucket != null && bucket.standing().getElsewhere()) {
            throw Bucket.moved(id);
        }
    }

    /** Whether the last of its copy is being made, for which it must stay as it is. */
    boolean isFrozen(HostedBucket bucket) {
        return bucket.standing().getFrozenIn() != 0
                && fences.holding(bucket.tableId()) == bucket.standing().getFrozenIn();
    }

    /** Refuses one that was removed, which would otherwise look as if nothing had been written to it. */
    HostedBucket bucketForRead(long tableId, long id) {
        return Objects.requireNonNullElseGet(buckets.get(id), () -> {
            seals.checkNotRemoved(tableId, id);
            return emptyBucket(tableId, id);
        });
    }

    private HostedBucket emptyBucket(long tableId, long id) {
        return new HostedBucket(
                files, BucketMeta.newBuilder().setId(id).setTableId(tableId).build(), scheduler);
    }

    void noteStaged(long commitId, HostedBucket bucket) {
        staging.computeIfAbsent(commitId, commit -> new ConcurrentSkipListSet<>())
                .add(bucket.id());
    }

    Set<Long> stagedCommits() {
        return staging.keySet();
    }

    List<HostedBucket> bucketsStaging(long commitId) {
        return staging.getOrDefault(commitId, Set.of()).stream()
                .map(buckets::get)
                .filter(Objects::nonNull)
                .toList();
    }

    void discard(long commitId) throws IOException {
        for (HostedBucket bucket : bucketsStaging(commitId)) {
            bucket.discard(commitId);
            if (!BucketChanges.takeBack(this, bucket, commitId) && bucket.isUnused()) {
                buckets.remove(bucket.id());
            }
        }
        staging.remove(commitId);
    }

    IdPool ids(long tableId) {
        return ids.computeIfAbsent(tableId, absent -> new IdPool());
    }

    void grant(IdRange range) {
        if (!isDropped(range.getTableId())) {
            ids(range.getTableId()).add(range);
        }
    }

    long published(long tableId) {
        return published.getOrDefault(tableId, 0L);
    }

    void markPublished(long tableId, long number) {
        published.put(tableId, number);
    }

    @Override
    public void close() {
        kv.close();
    }
}
