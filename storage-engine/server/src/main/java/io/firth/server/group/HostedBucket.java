package io.firth.server.group;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.firth.batch.Limits;
import io.firth.proto.BucketMeta;
import io.firth.proto.BucketOffsets;
import io.firth.proto.Floor;
import io.firth.proto.Hiding;
import io.firth.proto.Publish;
import io.firth.proto.StagedMeta;
import io.firth.proto.Standing;
import io.firth.server.kv.KvChanges;
import io.firth.server.kv.KvStore;
import io.firth.server.kv.KvWriter;
import io.firth.server.log.BucketLog;
import io.firth.server.log.LogFiles;
import io.firth.server.log.Segment;
import io.firth.server.log.Stamp;
import io.firth.server.scheduling.Scheduler;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a group holds of one bucket. The apply thread changes it; readers use its log and the thread-safe getters.
 */
final class HostedBucket {
    private final long id;
    private final long tableId;
    private final BucketLog log;
    private final WriterSequences writers;
    private final Stints stints;
    private final BucketDeletions deletions;
    private final Scheduler scheduler;
    private final Traffic traffic = new Traffic();
    private volatile Standing standing;
    /** By commit id, then attempt. */
    private final NavigableMap<Long, NavigableMap<Long, StagedRun>> staged = new ConcurrentSkipListMap<>();

    /** By commit number. */
    private final NavigableMap<Long, Hiding> hidings = new ConcurrentSkipListMap<>();

    private long liveKeys;
    private volatile int largestValue;
    private volatile long directAfter;
    private volatile long directNanos;
    private long clearedCommit;
    private ByteString clearingCursor;
    private ByteString restoredParts;
    /** Odd while its rows are only in the lake. A read of them is good if this is even, and the same afterwards. */
    private volatile int residence;

    private long reloadedKeys;
    private volatile long reloadedAt;

    HostedBucket(LogFiles files, BucketMeta meta, Scheduler scheduler) {
        this.scheduler = scheduler;
        directNanos = scheduler.nanoTime() - Duration.ofDays(1).toNanos();
        id = meta.getId();
        tableId = meta.getTableId();
        log = new BucketLog(files, meta);
        writers = new WriterSequences(meta.getWritersList());
        stints = new Stints(meta.getStintsList());
        deletions = new BucketDeletions(meta);
        meta.getStagedList().forEach(run -> add(run, new Segment(files, id, run.getSegment())));
        meta.getHidingsList().forEach(hiding -> hidings.put(hiding.getCommit(), hiding));
        standing = meta.getStanding();
        largestValue = meta.getLargestValue();
        liveKeys = meta.getLiveKeys();
        directAfter = meta.getDirectAfter();
        clearedCommit = meta.getClearedCommit();
        clearingCursor = meta.getClearingCursor();
        restoredParts = meta.getRestoredParts();
        residence = meta.getEvicted() ? 1 : 0;
        reloadedKeys = meta.getReloadedKeys();
        reloadedAt = meta.getReloadedAt();
    }

    BucketMeta meta() {
        BucketMeta.Builder meta = BucketMeta.newBuilder()
                .setTableId(tableId)
                .addAllWriters(writers.save())
                .addAllStints(stints.save())
                .addAllHidings(hidings.values())
                .setLargestValue(largestValue)
                .setLiveKeys(liveKeys)
                .setDirectAfter(directAfter)
                .setClearedCommit(clearedCommit)
                .setClearingCursor(clearingCursor)
                .setRestoredParts(restoredParts)
                .setEvicted(isEvicted())
                .setReloadedKeys(reloadedKeys)
                .setReloadedAt(reloadedAt);
        if (!standing.equals(Standing.getDefaultInstance())) {
            meta.setStanding(standing);
        }
        log.saveTo(meta);
        deletions.saveTo(meta);
        allRuns().forEach(run -> meta.addStaged(run.meta()));
        return meta.build();
    }

    long id() {
        return id;
    }

    long tableId() {
        return tableId;
    }

    BucketLog log() {
        return log;
    }

    WriterSequences writers() {
        return writers;
    }

    BucketDeletions deletions() {
        return deletions;
    }

    Stints stints() {
        return stints;
    }

    Standing standing() {
        return standing;
    }

    void setStanding(Standing.Builder changed) {
        standing = changed.build();
    }

    /** Returns its recent traffic with these bytes. */
    @CanIgnoreReturnValue
    long countTraffic(long bytes) {
        return traffic.add(bytes, scheduler.nanoTime());
    }

    synchronized long liveKeys() {
        return liveKeys;
    }

    synchronized void countKeys(BucketOffsets.Builder offsets) {
        offsets.setLiveKeys(liveKeys).setLiveEnd(log.end()).setEvicted(isEvicted());
    }

    /** Comes before the batch is appended, so that whoever has seen the batch knows of it. */
    Stamp stampDirect(long time, long writer, long sequence) {
        Stamp stamp = log.stampDirect(time, writer, sequence);
        directAfter = stamp.commit();
        directNanos = scheduler.nanoTime();
        return stamp;
    }

    /** The last commit that had reached the bucket before a direct write. A cut before it lacks that write. */
    long directAfter() {
        return directAfter;
    }

    /** Since this replica last applied a direct write. It is no part of the replicated state. */
    long quietNanos() {
        return scheduler.nanoTime() - directNanos;
    }

    int largestValue() {
        return largestValue;
    }

    KvWriter keyWriter(KvStore store, TableSpec table) {
        return new KvWriter(store, table, id, () -> largestValue);
    }

    List<Segment> files() {
        return Stream.concat(
                        log.segments().stream(),
                        allRuns().filter(StagedRun::ownsFile).map(StagedRun::file))
                .toList();
    }

    Stream<StagedRun> allRuns() {
        return staged.values().stream().flatMap(runs -> runs.values().stream());
    }

    Set<Long> stagedCommits() {
        return staged.keySet();
    }

    /** By attempt. */
    Map<Long, StagedRun> runs(long commitId) {
        return staged.getOrDefault(commitId, Collections.emptyNavigableMap());
    }

    StagedRun runFor(long commitId, long attempt) {
        StagedRun run = runs(commitId).get(attempt);
        return run != null
                ? run
                : add(
                        StagedMeta.newBuilder()
                                .setCommitId(commitId)
                                .setAttempt(attempt)
                                .build(),
                        log.newFile(0));
    }

    @CanIgnoreReturnValue
    private StagedRun add(StagedMeta meta, Segment file) {
        StagedRun run = new StagedRun(meta, file);
        staged.computeIfAbsent(meta.getCommitId(), commit -> new ConcurrentSkipListMap<>())
                .put(meta.getAttempt(), run);
        return run;
    }

    void discard(long commitId) throws IOException {
        for (StagedRun run : runs(commitId).values()) {
            if (run.ownsFile()) {
                run.file().delete();
            }
        }
        staged.remove(commitId);
    }

    /** True for a bucket that only ever held batches which are discarded now. */
    boolean isUnused() {
        return standing.equals(Standing.getDefaultInstance())
                && log.end() == 0
                && clearedCommit == 0
                && staged.isEmpty()
                && writers.save().isEmpty();
    }

    /** Stores changes and logs them, as one step for a reader that holds this bucket's lock. */
    void apply(KvChanges changes, KvStore store, Stamp stamp) throws IOException {
        List<KvChanges.Logged> changelog = changes.changelog();
        synchronized (this) {
            changes.writeTo(store);
            for (KvChanges.Logged batch : changelog) {
                log.append(batch.payload(), batch.rows(), stamp);
            }
            liveKeys += changes.addedKeys();
            largestValue = Math.max(largestValue, changes.largestValue());
        }
    }

    int residence() {
        return residence;
    }

    boolean isEvicted() {
        return residence % 2 == 1;
    }

    /**
     * Whether the lake has its rows, if that goes up to {@code seam}, and they can come back in commands of the usual
     * size.
     */
    synchronized boolean mayEvict(long seam, long reloadedBefore) {
        return !isEvicted()
                && !standing.getElsewhere()
                && standing.getLeavingBy() == 0
                && liveKeys > 0
                && log.start() == seam
                && log.end() == seam
                && staged.isEmpty()
                && clearingCursor.isEmpty()
                && reloadedAt < reloadedBefore
                && largestValue <= Limits.MAX_ROW_BYTES;
    }

    /** It goes on counting its keys. */
    synchronized void evict(KvStore store) throws IOException {
        residence++;
        reloadedKeys = 0;
        store.dropBucket(id);
    }

    /** For a closed bucket whose past nobody may read any more. */
    synchronized void dropRows(KvStore store) throws IOException {
        setStanding(standing.toBuilder().setEmptied(true));
        liveKeys = 0;
        store.dropBucket(id);
    }

    /** Rows may come twice. The eviction is over once every key is there. */
    synchronized void reload(KvChanges changes, KvStore store, long now) throws IOException {
        changes.writeTo(store);
        reloadedKeys += changes.addedKeys();
        if (isEvicted() && reloadedKeys == liveKeys) {
            reloadedAt = now;
            residence++;
        }
    }

    ByteString restoredParts() {
        return restoredParts;
    }

    void setRestoredParts(ByteString parts) {
        restoredParts = parts;
    }

    /** Gives an empty bucket the start and the overwritten rows of the one that it is restored from. */
    void beginAs(BucketOffsets original, long lastTrimmedTimestamp, long now) throws IOException {
        log.beginAt(
                Floor.newBuilder()
                        .setOffset(original.getStart())
                        .setTimestamp(lastTrimmedTimestamp)
                        .build(),
                now);
        if (original.getVisibleStart() > 0) {
            hidings.put(
                    original.getClearedCommit(),
                    Hiding.newBuilder()
                            .setCommit(original.getClearedCommit())
                            .setVisibleStart(original.getVisibleStart())
                            .setOverwrittenBy(original.getClearedCommit())
                            .build());
        }
    }

    boolean isClearedBy(long commit) {
        return clearedCommit >= commit;
    }

    ByteString clearingCursor() {
        return clearingCursor;
    }

    /** A null cursor says that the commit has cleared the bucket. */
    void advanceClearing(long commit, @Nullable ByteString cursor) {
        clearingCursor = cursor == null ? ByteString.EMPTY : cursor;
        clearedCommit = cursor == null ? commit : clearedCommit;
    }

    /** Overwrites a log bucket: its rows so far are no longer part of the table. */
    void hideRows(Publish commit) {
        Hiding last = hiding(commit.getNumber(), Long.MAX_VALUE);
        if (log.end() > last.getVisibleStart()) {
            hidings.put(
                    commit.getNumber(),
                    Hiding.newBuilder()
                            .setCommit(commit.getNumber())
                            .setDecidedAt(commit.getDecidedAt())
                            .setVisibleStart(log.end())
                            .setOverwrittenBy(commit.getRetention() ? last.getOverwrittenBy() : commit.getNumber())
                            .build());
        }
    }

    /** The last hiding up to a commit and a time. */
    Hiding hiding(long commit, long time) {
        return hidings.headMap(commit, true).descendingMap().values().stream()
                .filter(hiding -> hiding.getDecidedAt() <= time)
                .findFirst()
                .orElse(Hiding.getDefaultInstance());
    }

    long trim(Floor floor, long now) throws IOException {
        long freed = log.trim(floor, now);
        stints.trim(log.start());
        deletions.passTo(log.start());
        // A cut that ends before the log starts cannot be read, so its visible start is of no use.
        hidings.keySet().removeIf(commit -> {
            Map.Entry<Long, Hiding> later = hidings.higherEntry(commit);
            return later != null && later.getValue().getVisibleStart() < log.start();
        });
        return freed;
    }
}
