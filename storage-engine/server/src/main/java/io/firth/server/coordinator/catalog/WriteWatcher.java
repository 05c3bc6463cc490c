package io.firth.server.coordinator.catalog;

import io.firth.proto.Digest;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.LogMark;
import io.firth.proto.ReplicaReport;
import io.firth.server.cluster.ObservedCluster;
import io.firth.server.cluster.OtherServers;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.wire.Protocol;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;

/**
 * Learns from the groups which tables they have written, for the coordinator's leader. An idle group is not asked.
 * Thread-safe.
 */
public final class WriteWatcher {
    /** What a group had applied before it was last asked, and the mark that it gave. */
    private record Heard(List<Digest> digests, LogMark mark) {}

    private static final Heard NOTHING = new Heard(List.of(), LogMark.getDefaultInstance());

    private final MetadataLog<ChangedTables> metadata;
    private final GroupClient groups;
    private final OtherServers peers;
    private final Map<Integer, Heard> heard = new ConcurrentHashMap<>();
    private final Set<Integer> asking = ConcurrentHashMap.newKeySet();

    public WriteWatcher(MetadataLog<ChangedTables> metadata, GroupClient groups, OtherServers peers) {
        this.metadata = metadata;
        this.groups = groups;
        this.peers = peers;
    }

    /** Asks the groups that have applied commands, as far as the polls show. It does not wait. */
    public void watch() {
        if (!isOnDuty()) {
            return;
        }
        ObservedCluster seen = peers.observed();
        for (int group : groups.ids()) {
            ReplicaReport report = seen.group(group);
            if (report.getLeader() != 0
                    && !report.getDigestsList()
                            .equals(heard.getOrDefault(group, NOTHING).digests())
                    && asking.add(group)) {
                Future<?> unused = groups.send(question(group).setGroup(group).build())
                        .thenAcceptAsync(answer -> learn(group, report.getDigestsList(), answer), groups.local())
                        .whenComplete((done, failure) -> asking.remove(group));
            }
        }
    }

    /** Asks them all, and waits for those that answer. */
    public void catchUp() {
        if (isOnDuty()) {
            groups.tryEach(groups.ids(), this::question)
                    .given()
                    .forEach((group, answer) ->
                            learn(group, heard.getOrDefault(group, NOTHING).digests(), answer));
        }
    }

    private boolean isOnDuty() {
        return metadata.raft().isLeader() && metadata.protocol() > Protocol.FIRST;
    }

    private GroupOrder.Builder question(int group) {
        return GroupOrder.newBuilder()
                .setWrittenSince(heard.getOrDefault(group, NOTHING).mark());
    }

    private void learn(int group, List<Digest> digests, GroupAnswer answer) {
        ChangedTables changed = metadata.peek(state -> state);
        answer.getWrittenTablesList().forEach(changed::noteWritten);
        heard.put(group, new Heard(digests, answer.getMark()));
    }
}
