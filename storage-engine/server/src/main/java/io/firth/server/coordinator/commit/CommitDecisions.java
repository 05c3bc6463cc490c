package io.firth.server.coordinator.commit;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.collect.Lists;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRecord;
import io.firth.proto.CommitRequest;
import io.firth.proto.DecidedCommit;
import io.firth.proto.Decision;
import io.firth.proto.LeaseMeta;
import io.firth.proto.OpenCommit;
import io.firth.proto.PartitionMeta;
import io.firth.proto.StagedAttempt;
import io.firth.proto.Turn;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.placement.LayoutDecisions;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.Partitions;
import io.firth.spec.SavedQueries;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/** Decides, in the state machine, whether a commit begins, goes on or takes effect. */
public final class CommitDecisions {
    /** An open commit that is not renewed for this long is aborted. */
    static final long OPEN_MILLIS = Duration.ofMinutes(10).toMillis();

    private static final int MAX_UNFINISHED = 100_000;

    private final Catalog catalog;
    private final IdSequence ids;
    private final CommitLedger commits;
    private final CommitLedger.Targets targets;
    private final LayoutDecisions layouts;

    public CommitDecisions(
            Catalog catalog,
            IdSequence ids,
            CommitLedger commits,
            CommitLedger.Targets targets,
            LayoutDecisions layouts) {
        this.layouts = layouts;
        this.catalog = catalog;
        this.ids = ids;
        this.commits = commits;
        this.targets = targets;
    }

    public CommitEvent.Opened decideBegin(long tableId, long now) {
        TableSpec table = catalog.table(tableId);
        SavedQueries.checkHasRows(table);
        if (commits.unfinishedCount() >= MAX_UNFINISHED) {
            throw LIMIT_EXCEEDED.error("The cluster has its limit of %,d unfinished commits.", MAX_UNFINISHED);
        }
        return opened(OpenCommit.newBuilder().setId(ids.next()).setTableId(table.id()), now);
    }

    /** Empty for a commit that is not open. */
    public Optional<CommitEvent.Opened> decideRenew(long id, long now) {
        return commits.findOpen(id).map(commit -> opened(commit.toBuilder(), now));
    }

    private static CommitEvent.Opened opened(OpenCommit.Builder commit, long now) {
        return new CommitEvent.Opened(commit.setExpiresAt(now + OPEN_MILLIS).build());
    }

    /**
     * Empty for a commit that is no longer open, and for one that stays open because a turn is in its way or its
     * buckets have changed.
     */
    public List<CommitEvent> decide(Decision decision, long now) {
        CommitRequest request = decision.getRequest();
        if (decision.hasRefusal()) {
            return CommitRules.parts(request).stream()
                    .<CommitEvent>map(part -> new CommitEvent.Aborted(part.getCommitId(), decision.getRefusal()))
                    .toList();
        }
        long id = request.getCommitId();
        return id == 0
                        || (commits.isOpen(id)
                                && isItsTurn(decision)
                                && (!decision.hasLayouts()
                                        || decision.getLayouts() == layoutsOf(decision.getRequest())))
                ? List.of(accepted(decision, now))
                : List.of();
    }

    private TableSpec tableOf(CommitRequest part) {
        long tableId = commits.status(part.getCommitId()).getTableId();
        commits.checkOpen(part.getCommitId(), tableId);
        return catalog.table(tableId);
    }

    private boolean isItsTurn(Decision decision) {
        return decision.getTurnVersion() > 0
                ? targets.turns().running(decision.getTurnVersion()).isPresent()
                : CommitRules.parts(decision.getRequest()).stream()
                        .noneMatch(part -> targets.turns().holds(tableOf(part).id()));
    }

    /** It rises whenever one of an open commit's tables is rescaled, or has buckets moved. */
    long layoutsOf(CommitRequest request) {
        return CommitRules.parts(request).stream()
                .mapToLong(part -> targets.history()
                        .lastLayout(commits.status(part.getCommitId()).getTableId()))
                .sum();
    }

    private CommitEvent.Accepted accepted(Decision decision, long now) {
        CommitRequest given = decision.getRequest();
        // A repeat becomes an empty commit, so it returns only after the first one is published.
        CommitRequest request =
                targets.properties().areRepeated(given.getPropertiesList(), now) ? emptied(given) : given;
        targets.properties().checkRoom(request.getPropertiesList());
        for (LeaseMeta hold : request.getHoldsList()) {
            if (targets.holds().findUnnamed(hold.getOwner(), hold.getTableId()).isEmpty()) {
                throw INVALID_ARGUMENT.error("A commit moves a hold that its table does not have.");
            }
        }
        return new CommitEvent.Accepted(
                decision,
                CommitRules.parts(request).stream()
                        .map(part -> part(part, decision, now))
                        .toList(),
                request.getPropertiesList(),
                request.getHoldsList().stream()
                        .map(hold -> hold.toBuilder().clearName().build())
                        .toList(),
                targets.turns().running(decision.getTurnVersion()).filter(turn -> !given.getReplaced()),
                now);
    }

    private static CommitRequest emptied(CommitRequest request) {
        return CommitRequest.newBuilder()
                .setCommitId(request.getCommitId())
                .addAllTogether(Lists.transform(request.getTogetherList(), CommitDecisions::emptied))
                .build();
    }

    private CommitEvent.Part part(CommitRequest part, Decision decision, long now) {
        TableSpec table = tableOf(part);
        Set<PartitionMeta> cleared = clearedBy(part);
        List<PartitionMeta> changed = new ArrayList<>();
        if (part.getClearing().getDrop() && table.partitionColumns().length > 0) {
            cleared.stream()
                    .filter(partition -> !partition.hasClosing())
                    .forEach(partition ->
                            changed.add(TablePartitions.withState(partition, PartitionMeta.State.DROPPED)));
        }
        partitions(table, part.getWrittenPartitionsList()).stream()
                .filter(partition -> partition.getState() != PartitionMeta.State.LIVE
                        || part.getClearing().getDrop())
                .forEach(partition -> changed.add(TablePartitions.withState(partition, PartitionMeta.State.LIVE)));
        LayoutDecisions.Switched layout = part.hasLayout()
                ? layouts.decideSwitch(
                        table,
                        part.getCommitId(),
                        part.getLayout(),
                        targets.history().lastDecided(table.id()) + 1,
                        now)
                : LayoutDecisions.Switched.NOTHING;
        changed.addAll(layout.partitions());
        SortedSet<Integer> groups = new TreeSet<>(decision.getGroupsList());
        layout.buckets().forEach(change -> groups.add(change.getGroup()));
        cleared.forEach(partition -> groups.addAll(partition.getBucketPlacementsList()));
        DecidedCommit commit = DecidedCommit.newBuilder()
                .setId(part.getCommitId())
                .setTableId(table.id())
                .setDecidedAt(now)
                .addAllAttempts(Lists.transform(part.getAttemptsList(), StagedAttempt::getAttempt))
                .addAllCleared(cleared)
                .addAllBucketChanges(layout.buckets())
                .setRetention(part.getClearing().getRetention())
                .addAllGroups(groups)
                .setUnit(decision.getRequest().getCommitId())
                .setWatchedBy(targets.turns()
                        .watching(table.id())
                        .map(Turn::getNumber)
                        .orElse(0L))
                .setYields(decision.getYields())
                .addAllReadTables(decision.getReadTablesList())
                // Rows that were appended meanwhile may equal the ones that it takes.
                .setUneven(decision.getRequest().getUneven() || decision.getGoesFirst())
                .build();
        CommitRecord record = CommitRecord.newBuilder()
                .setDecidedAt(now)
                .setOperation(decision.getRequest().getOperation())
                .setPrincipal(decision.getPrincipal())
                .addAllGroups(groups)
                .setRowsWritten(part.getAttemptsList().stream()
                        .mapToLong(StagedAttempt::getRowsWritten)
                        .sum())
                .setRowsDeleted(part.getAttemptsList().stream()
                        .mapToLong(StagedAttempt::getRowsDeleted)
                        .sum())
                .setCleared(!cleared.isEmpty())
                .setRewrote(CommitRules.rewrites(part))
                .build();
        return new CommitEvent.Part(commit, record, new TablePartitions.Changed(table.id(), changed), layout.table());
    }

    /** The partitions that one table's part of an open commit would empty. */
    Set<PartitionMeta> clearedBy(CommitRequest part) {
        TableSpec table = tableOf(part);
        Clearing clearing = part.getClearing();
        Set<PartitionMeta> cleared = new LinkedHashSet<>(partitions(table, clearing.getPartitionsList()));
        if (clearing.hasMatching()) {
            cleared.addAll(Partitions.matching(
                    table.at(clearing.getSchemaId()), targets.partitions().used(table.id()), clearing.getMatching()));
        }

        // A keyed table has its rows in the open generation alone, and a log table in all.

        if (table.keyed()) {
            cleared.removeIf(PartitionMeta::hasClosing);
        } else {
            clearing.getPartitionsList()
                    .forEach(id -> targets.partitions()
                            .find(table.id(), id)
                            .ifPresent(
                                    named -> cleared.addAll(targets.partitions().closed(table.id(), named.getKey()))));
        }
        return cleared;
    }

    /** One that has been rescaled since stands for its open generation, if it still has one. */
    private List<PartitionMeta> partitions(TableSpec table, List<Long> ids) {
        return ids.stream()
                .map(id -> targets.partitions()
                        .find(table.id(), id)
                        .filter(partition -> !TablePartitions.isForgotten(partition) && partition.getPreparedBy() == 0)
                        .orElseThrow(() ->
                                INVALID_ARGUMENT.error("A commit names a partition that %s does not have.", table)))
                .flatMap(partition -> targets.partitions().open(table.id(), partition.getKey()).stream())
                .toList();
    }
}
