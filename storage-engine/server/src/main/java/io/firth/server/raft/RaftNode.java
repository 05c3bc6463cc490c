package io.firth.server.raft;

import com.google.common.collect.Lists;
import io.firth.FirthException;
import io.firth.disk.Disk;
import io.firth.proto.Identity;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.GroupManagementRequest;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.util.ExitUtils;

/** The Ratis server of a node, with its members of groups. Thread-safe. */
public final class RaftNode implements Closeable {
    /** What a server answers for a replica that it has not opened yet, or has closed. */
    public static final String NOT_OPEN = "The replica is not open.";

    private final Path folder;
    private final Topology founding;
    private final long cluster;
    private final RaftSettings settings;
    private final RaftProperties properties;
    private final RaftServer server;
    private final CheckpointOffers offers;
    private final PeerRequests requests = new PeerRequests();
    private final VoteReplies votes = new VoteReplies();
    private final LogSyncs.FolderSync folderSync;
    private final ClientId client = ClientId.randomId();
    private final Map<RaftGroupId, ReplicaMachine> opening = new ConcurrentHashMap<>();

    /** Starts with no group open. */
    public RaftNode(Path folder, Identity identity, RaftSettings settings, long copiedBytesPerSecond)
            throws IOException {
        this(folder, identity, settings, copiedBytesPerSecond, Disk::sync);
    }

    RaftNode(
            Path folder,
            Identity identity,
            RaftSettings settings,
            long copiedBytesPerSecond,
            LogSyncs.FolderSync folderSync)
            throws IOException {
        // Ratis would end the JVM, which may be a Spark driver, when its port is taken.
        ExitUtils.disableSystemExit();
        this.folder = folder;
        this.settings = settings;
        this.folderSync = folderSync;
        founding = identity.getFounding();
        cluster = identity.getTopology().getUid();
        offers = new CheckpointOffers(folder.resolve("offers"), copiedBytesPerSecond);
        properties = settings.properties();
        // Shown the logs now, Ratis would open them all, without the founders and with one failure for all.
        RaftServerConfigKeys.setStorageDir(
                properties, List.of(folder.resolve("none").toFile()));
        server = RaftServer.newBuilder()
                .setServerId(Members.peerId(identity.getServerId()))
                .setProperties(properties)
                .setParameters(settings.parameters(requests, votes))
                .setStateMachineRegistry(opening::remove)
                .build();
        try {
            server.start();
        } catch (IOException | RuntimeException e) {
            server.close();
            throw e;
        }
        // Ratis keeps the first address that it hears for a server, and an old log may have one from when that was
        // alone.
        Topology topology = identity.getTopology();
        server.getServerRpc()
                .addRaftPeers(Members.peers(
                        topology,
                        topology.getServersList().stream()
                                .map(ServerMeta::getId)
                                .filter(id -> id != identity.getServerId())
                                .toList()));
        Disk.createFolder(ReplicaFolders.logs(folder));
        RaftServerConfigKeys.setStorageDir(
                properties, List.of(ReplicaFolders.logs(folder).toFile()));
    }

    public int port() {
        return server.getServerRpc().getInetSocketAddress().getPort();
    }

    public CheckpointOffers offers() {
        return offers;
    }

    public ReplicaFolders folders(int group) {
        return new ReplicaFolders(folder, cluster, group);
    }

    /** For groups that have no other member, until they lead. */
    public void electAtOnce(boolean atOnce) {
        settings.setFirstElection(properties, atOnce);
    }

    /** Opens the group's replica, or makes an empty one that waits to be added to the group. */
    public RaftGroupHandle open(int group, ReplicatedState state, CheckpointCopy.Source leaders) throws IOException {
        ReplicaFolders folders = folders(group);
        boolean isNew = !folders.exists();
        if (!isNew) {
            folders.syncLeftovers();
            folders.installCopy();
            folders.check();
        }
        ReplicaMachine machine =
                new ReplicaMachine(folders, state, offers, new CheckpointCopy(folders, leaders), folderSync);
        votes.add(folders.id(), machine.data());
        opening.put(folders.id(), machine);
        List<RaftPeer> founders = folders.isFounding() ? founders(folders) : List.of();
        try {
            server.groupManagement(GroupManagementRequest.newAdd(
                    client, server.getId(), 0, RaftGroup.valueOf(folders.id(), founders), isNew));
        } catch (IOException | RuntimeException e) {
            machine.releaseStorage();
            throw FirthException.of(Objects.requireNonNullElse(machine.halt(), e));
        }
        requests.admit(server.getDivision(folders.id()));
        return new RaftGroupHandle(group, server.getDivision(folders.id()), machine, settings.electionTimeout());
    }

    private List<RaftPeer> founders(ReplicaFolders folders) throws IOException {
        List<ServerMeta> added = folders.addedBy();
        return added.isEmpty()
                ? Members.peers(founding, founding.getGroups(folders.group()).getMembersList())
                : Members.peers(
                        Topology.newBuilder().addAllServers(added).build(), Lists.transform(added, ServerMeta::getId));
    }

    /** Keeps its files. */
    public void close(RaftGroupHandle group) throws IOException {
        requests.shutOut(folders(group.id()).id());
        votes.remove(folders(group.id()).id());
        group.markClosed();
        server.groupManagement(GroupManagementRequest.newRemove(
                client, server.getId(), 0, folders(group.id()).id(), false, false));
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
