package io.firth.server.coordinator.commit;

import com.google.protobuf.UnsafeByteOperations;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorState;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * How commits ended, for clients that ask again. It has the latest in full, and two bits for each of millions before
 * them.
 */
final class CommitOutcomes {
    private static final int IN_FULL = 10_000;
    private static final int IDS_PER_PAGE = 1 << 16;

    /** More than four hours of a thousand commits a second. */
    private static final int PAGES = 256;

    /** The oldest first. */
    private final Map<Long, CommitStatus> latest = new LinkedHashMap<>();

    /**
     * By the first id of a page. An id's first bit says that its commit was published, and its second that it was
     * aborted.
     */
    private final NavigableMap<Long, BitSet> earlier = new TreeMap<>();

    CommitOutcomes(CoordinatorState saved) {
        saved.getEarlierOutcomesMap()
                .forEach((first, bits) -> earlier.put(first, BitSet.valueOf(bits.asReadOnlyByteBuffer())));
        saved.getFinishedCommitsList().forEach(this::add);
    }

    void saveTo(CoordinatorState.Builder state) {
        state.addAllFinishedCommits(latest.values());
        earlier.forEach(
                (first, bits) -> state.putEarlierOutcomes(first, UnsafeByteOperations.unsafeWrap(bits.toByteArray())));
    }

    void add(CommitStatus outcome) {
        latest.put(outcome.getCommitId(), outcome);
        if (latest.size() > IN_FULL) {
            CommitStatus oldest = latest.values().iterator().next();
            long id = oldest.getCommitId();
            latest.remove(id);
            earlier.computeIfAbsent(pageOf(id), first -> new BitSet())
                    .set(bitOf(id) + (oldest.getState() == CommitStatus.State.PUBLISHED ? 0 : 1));
            if (earlier.size() > PAGES) {
                earlier.pollFirstEntry();
            }
        }
    }

    /** An earlier one has only its id and its state. */
    Optional<CommitStatus> find(long id) {
        return Optional.ofNullable(latest.get(id))
                .or(() -> Optional.ofNullable(earlier.get(pageOf(id)))
                        .filter(page -> page.get(bitOf(id)) || page.get(bitOf(id) + 1))
                        .map(page -> CommitStatus.newBuilder()
                                .setCommitId(id)
                                .setState(
                                        page.get(bitOf(id)) ? CommitStatus.State.PUBLISHED : CommitStatus.State.ABORTED)
                                .build()));
    }

    private static long pageOf(long id) {
        return id - Math.floorMod(id, IDS_PER_PAGE);
    }

    private static int bitOf(long id) {
        return 2 * Math.floorMod(id, IDS_PER_PAGE);
    }
}
