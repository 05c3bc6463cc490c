package io.firth.server.raft;

import com.google.common.primitives.Longs;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.function.IntPredicate;
import org.apache.ratis.server.RaftServer;

/** Says how much of a Raft log may go. Thread-safe. */
final class LogPurger {
    /** The log waits for a slow or absent member for this many checkpoints, after which that member copies one. */
    private static final int CHECKPOINTS_OF_LOG = 4;

    // Checkpoints that are taken early count as one, once they cover this much.
    private static final long COUNTED_BYTES = 256 << 20;
    private static final long COUNTED_ENTRIES = 50_000;

    private final int group;
    private final CheckpointOffers offers;

    /** The indexes of the latest checkpoints that count, the oldest first. */
    private final Deque<Long> recent = new ArrayDeque<>();

    private long latest = -1;
    private long uncountedBytes;

    LogPurger(int group, CheckpointOffers offers) {
        this.group = group;
        this.offers = offers;
    }

    synchronized void noteCommand(long bytes) {
        uncountedBytes += bytes;
    }

    /** The first must not be early. */
    synchronized void noteCheckpoint(long index, boolean early) {
        latest = index;
        if (!early || uncountedBytes >= COUNTED_BYTES || index - recent.getLast() >= COUNTED_ENTRIES) {
            recent.add(index);
            uncountedBytes = 0;
        }
        if (recent.size() > CHECKPOINTS_OF_LOG) {
            recent.remove();
        }
    }

    /** The last entry that may go, or less than 0. {@code awaited} says by server id for which members the log waits. */
    synchronized long purgeable(RaftServer.Division division, IntPredicate awaited) {
        Map<Integer, Long> reached = Members.commitIndexes(division);
        long slowest = division.getRaftConf().getAllPeers().stream()
                .mapToInt(peer -> Members.serverId(peer.getId()))
                .filter(awaited)
                .mapToLong(server -> reached.getOrDefault(server, -1L))
                .min()
                .orElse(latest);
        // One less, since Ratis sends a member no entry unless it also has the one before.
        return Longs.min(latest, Math.max(slowest, recent.element()), offers.oldestIndex(group)) - 1;
    }
}
