package io.firth.server.group;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import io.firth.proto.BucketChange;
import io.firth.proto.BucketMeta;
import io.firth.proto.Fence;
import io.firth.proto.GroupCommand;
import io.firth.proto.GroupOutcome;
import io.firth.proto.GroupState;
import io.firth.proto.IdRange;
import io.firth.proto.OffsetsReply;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Publish;
import io.firth.proto.TableMeta;
import io.firth.server.kv.KvReader;
import io.firth.server.log.LogFiles;
import io.firth.server.log.RemoteCache;
import io.firth.server.log.Stamp;
import io.firth.server.scheduling.Scheduler;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;

/** What a recovery asks of a replica group, and does to it, while no server runs it. Not thread-safe. */
public record StoppedGroup(GroupMachine machine) {
    /**
     * Makes a checkpoint from which a group can be restored and written to without changing a byte of the original. A
     * restart needs none, since it cuts off what was appended.
     */
    public static void isolate(Path checkpoint, Path target, RemoteCache remote) throws IOException {
        Set<Path> growing = new HashSet<>();
        for (BucketMeta meta : GroupStore.manifestOf(checkpoint).getBucketsList()) {
            HostedBucket bucket =
                    new HostedBucket(new LogFiles(checkpoint, Long.MAX_VALUE, remote), meta, Scheduler.SYSTEM);
            // Its last segment, and the staged files after it.
            Iterables.skip(bucket.files(), Math.max(0, bucket.log().segments().size() - 1))
                    .forEach(file -> growing.add(file.path()));
        }
        try (Stream<Path> files = Files.walk(checkpoint)) {
            for (Path file : files.toList()) {
                Path twin = target.resolve(checkpoint.relativize(file));
                if (Files.isDirectory(file)) {
                    Files.createDirectories(twin);
                } else if (growing.contains(file)) {
                    Files.copy(file, twin);
                } else {
                    Files.createLink(twin, file);
                }
            }
        }
    }

    private GroupStore store() {
        return machine.store();
    }

    public GroupState state() {
        return store().state();
    }

    /** Whether a place that the request claims is after writes which the group does not have. */
    public boolean disowns(OffsetsRequest claim) {
        return store().incarnations().marked(claim, OffsetsReply.newBuilder()).getDisowned();
    }

    /** The highest auto-increment id that it has stored or been granted. */
    public long highestId(TableSpec table) throws IOException {
        long highest = store().ids(table.id()).save().stream()
                .mapToLong(range -> range.getEnd() - 1)
                .max()
                .orElse(0);
        for (HostedBucket bucket : store().buckets()) {
            if (bucket.tableId() == table.id()) {
                highest = Math.max(highest, new KvReader(store().kv()).highestId(table, bucket.id()));
            }
        }
        return highest;
    }

    /** Publishes whatever it has of a commit. {@code ids} gives the first of so many new auto-increment ids. */
    public void publish(TableMeta table, Publish commit, LongUnaryOperator ids) throws IOException {
        store().define(table);
        GroupCommand step = GroupCommand.newBuilder()
                .setSemantics(Protocol.NEWEST)
                .setTime(commit.getDecidedAt())
                .setIncarnation(store().incarnations().own(Protocol.NEWEST))
                .setPublish(commit.toBuilder()
                        .clearBucketChanges()
                        .addAllBucketChanges(
                                Iterables.filter(commit.getBucketChangesList(), change -> isReadyFor(commit, change))))
                .build();
        GroupOutcome outcome;
        do {
            outcome = machine.apply(step.toByteString().newCodedInput());
            if (outcome.getIdsWanted() > 0) {
                long first = ids.applyAsLong(outcome.getIdsWanted());
                store().grant(IdRange.newBuilder()
                        .setTableId(table.getId())
                        .setFirst(first)
                        .setEnd(first + outcome.getIdsWanted())
                        .build());
            }
        } while (outcome.getUnfinished());
    }

    /**
     * The replica may lack the end of a copy. A bucket that was to leave stays for now, since its copy may be such a
     * one.
     */
    private boolean isReadyFor(Publish commit, BucketChange change) {
        HostedBucket bucket = store().bucketForRead(commit.getTableId(), change.getBucket());
        return switch (change.getKind()) {
            case OPEN -> bucket.liveKeys() == change.getKeys();
            case ARRIVE -> bucket.standing().getWhole() && bucket.standing().getFilledBy() == commit.getCommitId();
            default -> change.getKind() == BucketChange.Kind.CLOSE;
        };
    }

    /** Forgets the statements and commits that were under way, and all that the catalog does not know. */
    public void keepOnly(int group, Set<Long> tables, Map<Long, Bucket> buckets) throws IOException {
        GroupState before = state();
        for (Fence fence : before.getFencesList()) {
            store().fences().forget(fence.getTableId());
        }
        // The catalog may be from before they were set, and no server is left that remembers a bucket which it lacks.
        before.getSealsList().forEach(seals -> store().seals().forget(seals.getTableId()));
        for (long commit : List.copyOf(store().stagedCommits())) {
            store().discard(commit);
        }
        for (TableMeta table : before.getTablesList()) {
            if (!tables.contains(table.getId())) {
                long unused = store().drop(table.getId());
            }
        }
        for (HostedBucket bucket : List.copyOf(store().buckets())) {
            TableSpec table = store().table(bucket.tableId());
            Bucket known = buckets.get(bucket.id());
            if (table != null && known == null) {
                store().remove(table, bucket);
            } else if (table != null && known != null && known.group() != group) {
                BucketChanges.vacate(store(), table, bucket);
            } else {
                // The next overwrite would otherwise spare the keys that an unfinished one has passed.
                bucket.advanceClearing(0, ByteString.EMPTY);
            }
        }
    }

    /**
     * Closes or opens a bucket as the catalog has it. One that is lost is hosted, so that its segments in the remote
     * log stay until its table is dropped.
     */
    public void settle(TableMeta table, Bucket known) throws IOException {
        HostedBucket found = store().bucket(known.id());
        if (store().isDropped(table.getId())
                || (found == null
                        && !known.isLost()
                        && !known.isClosed()
                        && known.partition().getGeneration() == 0)) {
            return;
        }
        store().define(table);
        HostedBucket bucket = store().bucketForWrite(table.getId(), known.id());
        bucket.setStanding(bucket.standing().toBuilder().setClosed(known.isClosed()));
        if (!known.isLost()) {
            bucket.log().appendGap(known.partition().getFirstOffset(), Stamp.NONE);
        }
    }
}
