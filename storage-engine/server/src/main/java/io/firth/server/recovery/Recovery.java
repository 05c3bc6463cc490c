package io.firth.server.recovery;

import static com.google.common.base.Preconditions.checkState;
import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.collect.Maps;
import com.google.common.io.Closer;
import io.firth.disk.Disk;
import io.firth.proto.BucketMeta;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorOutcome;
import io.firth.proto.CoordinatorState;
import io.firth.proto.Identity;
import io.firth.proto.LogMark;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Route;
import io.firth.proto.SeamReport;
import io.firth.proto.SegmentMeta;
import io.firth.proto.StoredTable;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.proto.Topology;
import io.firth.server.DataFolder;
import io.firth.server.FolderMove;
import io.firth.server.Replacement;
import io.firth.server.ServerOptions;
import io.firth.server.cluster.IdentityFile;
import io.firth.server.cluster.Topologies;
import io.firth.server.host.SegmentUploader;
import io.firth.server.log.RemoteFiles;
import io.firth.server.raft.ReplicaFolders;
import io.firth.server.raft.StoppedReplica;
import io.firth.spec.EpochMarks;
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import io.firth.wire.Router;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.UUID;

/**
 * One recovery of a stopped server's folder, which it locks. It works out the recovered cluster beside the old one, and
 * the folder stays as it was until {@link #finish}. Not thread-safe.
 */
public final class Recovery implements Closeable {
    /**
     * A table as it will be.
     *
     * @param seams those that the coordinator was told of, the latest last
     * @param losses a sentence each
     */
    public record Table(TableSpec spec, List<SeamReport> seams, List<String> losses) {}

    private final Closer parts;
    private final DataFolder data;
    private final Map<String, String> options;
    private final boolean onlyLooks;
    private final Survivor survivor;
    private final FolderMove move;
    private final Identity identity;
    private final Holdings held;
    private final List<String> findings = new ArrayList<>();
    private final List<Table> tables = new ArrayList<>();

    private Recovery(Path folder, Map<String, String> options, boolean onlyLooks, Clock clock, Closer parts)
            throws IOException {
        this.parts = parts;
        this.options = options;
        this.onlyLooks = onlyLooks;
        data = parts.register(DataFolder.lockStopped(folder));
        parts.register(() -> Disk.deleteTree(data.replacement().draft()));
        Identity old = IdentityFile.read(data.identity());
        checkUsable(old);
        survivor = parts.register(new Survivor(data, options));
        survivor.replay(old.getTopology(), onlyLooks);

        CoordinatorState stored = survivor.coordinator.state();
        Topology topology =
                stored.getTopology().getVersion() > old.getTopology().getVersion()
                        ? stored.getTopology()
                        : old.getTopology();
        identity = alone(old, topology, clock);
        Holdings before = new Holdings(survivor);
        survivor.coordinator.load(Reconciliation.of(survivor, stored, before).toBuilder()
                .setTopology(identity.getTopology())
                .build());
        move = new FolderMove(data.root(), old, options);
        followMove();
        CoordinatorState mended = survivor.coordinator.state();
        held = new Holdings(survivor);

        describeCluster(old, topology, stored, before);
        TableLosses losses = new TableLosses(stored, before, survivor.cutShort, topology.getServersCount() == 1);
        for (int i = 0; i < stored.getTablesCount(); i++) {
            StoredTable table = mended.getTables(i);
            tables.add(new Table(new TableSpec(table.getMeta()), table.getSeamsList(), losses.of(stored.getTables(i))));
        }
    }

    /**
     * Replays what the folder has, which takes as long as a server's start.
     *
     * @param options the server's
     * @param onlyLooks if so, no byte of the folder's files changes, and it cannot be finished
     */
    public static Recovery prepare(Path folder, Map<String, String> options, boolean onlyLooks, Clock clock)
            throws IOException {
        Closer parts = Closer.create();
        try {
            return new Recovery(folder, options, onlyLooks, clock, parts);
        } catch (IOException | RuntimeException e) {
            parts.close();
            throw e;
        }
    }

    private void checkUsable(Identity old) throws IOException {
        if (old.getServerId() == 0) {
            throw INVALID_ARGUMENT.error(
                    "%s never became part of a cluster, so it has nothing to recover.", data.root());
        }
        Path draft = data.replacement().draft();
        Disk.createFolder(draft, Disk.PRIVATE_FOLDER);
        if (!Files.getOwner(draft).equals(Files.getOwner(data.identity()))) {
            throw INVALID_ARGUMENT.error(
                    "%s belongs to the user %s, who could not use the files that this one makes. Run the command as that user.",
                    data.root(), Files.getOwner(data.identity()).getName());
        }
    }

    /** The folder may be a copy, and must not take over the lakes that are in its original. */
    private void followMove() throws IOException {
        TableList.Builder catalog = TableList.newBuilder();
        for (StoredTable table : survivor.coordinator.state().getTablesList()) {
            catalog.addTables(table.getMeta()).putTiering(table.getMeta().getId(), table.getTiering());
        }
        if (!onlyLooks) {
            move.checkSharesNothing(catalog.build());
        }
        CoordinatorCommand command = CoordinatorCommand.newBuilder()
                .setSemantics(Protocol.NEWEST)
                .setChange(Change.newBuilder().setMoveLakes(move.lakes(catalog.build())))
                .build();
        CoordinatorOutcome unused =
                survivor.coordinator.apply(command.toByteString().newCodedInput());
    }

    /** The cluster has a new uid, so its servers and the old ones refuse each other's messages. */
    private static Identity alone(Identity old, Topology before, Clock clock) {
        int self = old.getServerId();
        String uid = UUID.randomUUID().toString();
        Topology.Builder topology = before.toBuilder()
                .setVersion(before.getVersion() + 1)
                .setUid(new SecureRandom().nextLong() | 1)
                .addFormerUids(before.getUid())
                // By the clock, so that the later wins if two survivors are recovered.
                .setEpoch(Math.max(before.getEpoch() + 1, clock.millis()))
                .setProtocol(Protocol.NEWEST)
                .clearSecret()
                .clearRebalance()
                .clearForming()
                .clearWantedGroups()
                .clearServers()
                .addServers(Topologies.server(before, self)
                        .or(() -> Topologies.server(old.getTopology(), self))
                        .orElseThrow(() -> Topologies.removed(self))
                        .toBuilder()
                        .setUid(uid)
                        .setProtocols(Protocol.SPOKEN)
                        .clearTag());
        if (before.getServersCount() > 1 && !before.getOwnWarehouse().isEmpty()) {
            topology.addLostWarehouses(before.getOwnWarehouse());
        }
        topology.getGroupsBuilderList()
                .forEach(group -> group.clearMembers().addMembers(self).setLeader(self));
        return Identity.newBuilder()
                .setUid(uid)
                .setServerId(self)
                .setTopology(topology)
                .setFounding(topology)
                .build();
    }

    private void describeCluster(Identity old, Topology topology, CoordinatorState stored, Holdings before) {
        List<String> others = topology.getServersList().stream()
                .filter(server -> server.getId() != old.getServerId())
                .map(server -> server.getId() + " at " + server.getAddress())
                .toList();
        findings.add("%s is the folder of server %d.".formatted(data.root(), old.getServerId()));
        if (!others.isEmpty()) {
            findings.add("These servers will be shut out for good: %s.".formatted(String.join(", ", others)));
        }
        if (old.getReplaced()) {
            findings.add("Its cluster has been recovered on another server before. That one will lose its lakes.");
        }
        findings.addAll(survivor.damage);
        if (!survivor.missing.isEmpty()) {
            findings.add("It has no usable replica of groups %s.".formatted(survivor.missing));
        }
        if (!others.isEmpty() || survivor.cutShort.contains(Router.COORDINATOR)) {
            findings.add("Its catalog last changed at %s. Any table or grant that it did not hear of is lost."
                    .formatted(Instant.ofEpochMilli(stored.getTime())));
        }
        for (TableMeta table : before.tables()) {
            if (table.getId() > stored.getLastId()) {
                findings.add("The table %s.%s is lost, since the catalog has not heard of it.%s"
                        .formatted(
                                table.getDatabase(),
                                table.getName(),
                                table.getLakeLocation().isEmpty()
                                        ? ""
                                        : " Its lake stays at " + table.getLakeLocation() + "."));
            }
        }
    }

    /** What concerns no single table of the catalog, a sentence each. */
    public List<String> findings() {
        return List.copyOf(findings);
    }

    public List<Table> tables() {
        return List.copyOf(tables);
    }

    /** The recovered cluster's. */
    public long epoch() {
        return identity.getTopology().getEpoch();
    }

    /** Whether a seam with these ends and marks is after writes that the survivor does not have. */
    public boolean isAhead(long tableId, Map<Long, Long> ends, Map<Integer, LogMark> marks) {
        return !Maps.filterEntries(ends, end -> end.getValue() > held.end(end.getKey()))
                        .isEmpty()
                || marks.entrySet().stream()
                        .anyMatch(mark -> !survivor.groups.containsKey(mark.getKey())
                                || survivor.group(mark.getKey())
                                        .disowns(OffsetsRequest.newBuilder()
                                                .setRoute(Route.newBuilder().setTableId(tableId))
                                                .setClaimed(mark.getValue())
                                                .build()));
    }

    /** The marks of the cluster's folder in the remote log, as its options and its segments name that. */
    public List<EpochMarks> remoteLogs(RemoteFiles files) {
        SortedSet<String> folders = new TreeSet<>();
        ServerOptions.REMOTE_LOG
                .find(options)
                .ifPresent(location -> folders.add(SegmentUploader.folderIn(location, identity.getTopology())));
        tables.stream()
                .flatMap(table -> held.bucketsOf(table.spec().id()).stream())
                .map(BucketMeta::getSegmentsList)
                .flatMap(List::stream)
                .map(SegmentMeta::getRemote)
                .filter(location -> !location.isEmpty())
                .forEach(location -> folders.add(location.replaceFirst("/\\d+/[^/]+$", "")));
        return folders.stream()
                .map(folder -> files.epochMarks(folder, data.format()))
                .toList();
    }

    /** Makes the folder that of the recovered cluster. Returns where its old replicas are kept, if one was damaged. */
    public Optional<Path> finish() throws IOException {
        checkState(!onlyLooks);
        Replacement replacement = data.replacement();
        Disk.createFolder(replacement.raft(), Disk.PRIVATE_FOLDER);
        long cluster = identity.getTopology().getUid();
        StoppedReplica.found(new ReplicaFolders(replacement.raft(), cluster, Router.COORDINATOR), survivor.coordinator);
        for (int id : survivor.groups.keySet()) {
            StoppedReplica.found(
                    new ReplicaFolders(replacement.raft(), cluster, id),
                    survivor.group(id).machine());
        }
        survivor.close();
        IdentityFile.write(replacement.identity(), identity);
        Optional<Path> kept = survivor.damage.isEmpty()
                ? Optional.empty()
                : Optional.of(replacement.keepOldAs(Long.toString(epoch())));
        replacement.decide();
        move.noteMoved();
        return kept;
    }

    @Override
    public void close() throws IOException {
        parts.close();
    }
}
