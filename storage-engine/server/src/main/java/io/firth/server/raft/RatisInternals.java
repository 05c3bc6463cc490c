package io.firth.server.raft;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.raftlog.RaftLogBase;
import org.apache.ratis.server.raftlog.RaftLogIOException;
import org.apache.ratis.util.AutoCloseableLock;
import org.apache.ratis.util.LifeCycle;
import org.jspecify.annotations.Nullable;

/** What Firth needs of a replica that Ratis has no public call for. A new version of Ratis fails here, as a replica opens. Thread-safe. */
final class RatisInternals {
    private final RaftServer.Division division;
    private final LifeCycle life;
    private final Object role;
    private final Method startFollowing;
    private final Object appends;

    /** The entries that a follower is storing, by the index of the first of each run. Guarded by {@link #appends}. */
    private final NavigableMap<?, ?> runs;

    private final Method termAt;
    private final Object state;
    private final Method updateMembers;

    RatisInternals(RaftServer.Division division) {
        this.division = division;
        try {
            life = (LifeCycle) field(division, "lifeCycle");
            role = field(division, "role");
            startFollowing = method(role, "startFollowerState", division.getClass(), Object.class);
            appends = field(division, "appendLogTermIndices");
            runs = (NavigableMap<?, ?>) field(appends, "map");
            termAt = method(appends, "getTerm", long.class);
            state = field(division, "state");
            updateMembers = method(state, "updateConfiguration", List.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("This version of Ratis is not the one that Firth was built for.", e);
        }
    }

    private static Object field(Object owner, String name) throws ReflectiveOperationException {
        java.lang.reflect.Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }

    private static Method method(Object owner, String name, Class<?>... parameters) throws NoSuchMethodException {
        Method method = owner.getClass().getDeclaredMethod(name, parameters);
        method.setAccessible(true);
        return method;
    }

    /** Whether it has taken an entry with this index or a higher one from a leader, and has yet to store it. */
    boolean isStoringFrom(long index) {
        synchronized (appends) {
            return division.getInfo().isAlive()
                    && !runs.isEmpty()
                    && ((Long) runs.lastKey() >= index || call(termAt, appends, index) != null);
        }
    }

    /** Takes the changes of members that the log has from this index on. */
    void readMembersFrom(long index) {
        RaftLog log = division.getRaftLog();
        List<LogEntryProto> changes = new ArrayList<>();
        try {
            for (long next = Math.max(index, log.getStartIndex()); next < log.getNextIndex(); next++) {
                LogEntryProto entry = log.get(next);
                if (entry != null && entry.hasConfigurationEntry()) {
                    changes.add(entry);
                }
            }
        } catch (RaftLogIOException e) {
            throw FirthException.of(e);
        }
        synchronized (division) {
            if (!division.getInfo().isLeader()) {
                call(updateMembers, state, changes);
            }
        }
    }

    /** As Ratis does when the open segment of the log is full. */
    void closeSegment() {
        RaftLogBase log = (RaftLogBase) division.getRaftLog();
        try (AutoCloseableLock unused = log.writeLock()) {
            Object cache = field(log, "cache");
            Object open = call(method(cache, "getOpenSegment"), cache);
            if (open != null && (Integer) requireNonNull(call(method(open, "numOfEntries"), open)) > 0) {
                Object worker = field(log, "fileLogWorker");
                call(method(cache, "rollOpenSegment", boolean.class), cache, true);
                call(method(worker, "rollLogSegment", open.getClass()), worker, open);
            }
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("This version of Ratis is not the one that Firth was built for.", e);
        }
    }

    /** Ends the state of a new member, in which it neither votes nor stands for election. */
    void takePartInElections() {
        synchronized (division) {
            if (life.compareAndTransition(LifeCycle.State.STARTING, LifeCycle.State.RUNNING)) {
                call(startFollowing, role, division, "a request for a vote");
            }
        }
    }

    @CanIgnoreReturnValue
    private static @Nullable Object call(Method method, Object owner, Object... arguments) {
        try {
            return method.invoke(owner, arguments);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Cannot call " + method, e);
        }
    }
}
