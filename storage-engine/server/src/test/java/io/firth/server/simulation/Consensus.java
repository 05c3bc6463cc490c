package io.firth.server.simulation;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.firth.server.raft.ReplicatedLog;
import io.firth.server.raft.ReplicatedState;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** Stands in for Raft in one group: a log that is never lost, and members that apply it, lead, and are deposed. */
final class Consensus {
    private static final int MAJORITY = 2;

    /** Hears of each command once, just after the first member has applied it. */
    interface Observer {
        void applied(MessageLite command, MessageLite outcome);
    }

    private record Entry(MessageLite command, Member proposer, CompletableFuture<MessageLite> answer) {}

    private final int group;
    private final EventLoop loop;
    private final Faults faults;
    private final List<Entry> log = new ArrayList<>();
    private final List<MessageLite> outcomes = new ArrayList<>();

    /** Those of the leader. Without one, those that the next will find in its log. */
    private final Queue<Entry> uncommitted = new ArrayDeque<>();

    private final List<Member> members = new ArrayList<>();
    private Member leader;
    private long term;
    private long leaderlessUntil;
    private int lostProposals;
    private int unansweredProposals;

    Consensus(int group, EventLoop loop, Faults faults) {
        this.group = group;
        this.loop = loop;
        this.faults = faults;
    }

    /** For a state that has the first {@code applied} commands. */
    Member join(SimulatedProcess process, ReplicatedState state, int applied, Observer observer) {
        Member member = new Member(process, state, applied, observer);
        members.add(member);
        member.follow();
        electAfter(loop.millis(1, 100));
        return member;
    }

    void leave(Member member) {
        members.remove(member);
        if (member == leader || members.size() < MAJORITY) {
            depose(loop.millis(1, 100), loop.millis(1, 100));
        }
    }

    /**
     * Returns false if there is no leader.
     *
     * @param unaware how long the leader goes on believing that it leads
     * @param leaderless how long it takes to elect the next
     */
    boolean depose(Duration unaware, Duration leaderless) {
        Member deposed = leader;
        if (deposed == null) {
            return false;
        }
        leader = null;
        // Some of its proposals have reached the member that will be elected.
        List<Entry> kept = List.copyOf(uncommitted).subList(0, loop.random().nextInt(uncommitted.size() + 1));
        lostProposals += uncommitted.size() - kept.size();
        unansweredProposals += kept.size();
        uncommitted.clear();
        kept.forEach(entry -> uncommitted.add(new Entry(entry.command(), null, null)));
        deposed.cutOffAt = log.size();
        deposed.process.after(unaware, deposed::stepDown);
        leaderlessUntil = loop.now() + leaderless.toNanos();
        electAfter(leaderless);
        return true;
    }

    private void electAfter(Duration delay) {
        loop.after(delay, () -> {
            List<Member> candidates =
                    members.stream().filter(member -> !member.leads).toList();
            if (leader == null && loop.now() >= leaderlessUntil && candidates.size() >= MAJORITY) {
                elect(loop.oneOf(candidates));
            }
        });
    }

    private void elect(Member elected) {
        loop.note("elected", group, elected.process);
        leader = elected;
        term++;
        log.addAll(uncommitted);
        uncommitted.clear();
        elected.laggingUntil = 0;
        elected.applyUpTo(log.size());
        elected.leads = true;
        elected.ledTerm = term;
        members.forEach(Member::follow);
    }

    /** Returns false if there is no follower. */
    boolean lagFollower(Duration time) {
        List<Member> followers =
                members.stream().filter(member -> !member.leads).toList();
        if (!followers.isEmpty()) {
            Member slow = loop.oneOf(followers);
            slow.laggingUntil = loop.now() + time.toNanos();
            slow.process.after(time, slow::follow);
        }
        return !followers.isEmpty();
    }

    /** Whether all have applied all, and one leads. */
    boolean isSettled() {
        return leader != null
                && uncommitted.isEmpty()
                && members.stream().allMatch(member -> member.applied == log.size());
    }

    int commands() {
        return log.size();
    }

    int lostProposals() {
        return lostProposals;
    }

    /** Those that took effect, though their proposer was told that they had failed. */
    int unansweredProposals() {
        return unansweredProposals;
    }

    /** One life of one server's member. */
    final class Member implements ReplicatedLog {
        private final SimulatedProcess process;
        private final ReplicatedState state;
        private final Observer observer;
        private final Set<CompletableFuture<?>> unanswered = new LinkedHashSet<>();
        private int applied;
        private boolean leads;
        private long ledTerm;
        private int cutOffAt = Integer.MAX_VALUE;
        private long laggingUntil;

        private Member(SimulatedProcess process, ReplicatedState state, int applied, Observer observer) {
            this.process = process;
            this.state = state;
            this.applied = applied;
            this.observer = observer;
        }

        int applied() {
            return applied;
        }

        private void follow() {
            int end = log.size();
            process.after(loop.millis(0.02, leads ? 1 : 20), () -> applyUpTo(end));
        }

        private void applyUpTo(int end) {
            while (applied < Math.min(end, cutOffAt) && loop.now() >= laggingUntil) {
                Entry entry = log.get(applied);
                MessageLite outcome = apply(entry.command());
                if (applied == outcomes.size()) {
                    loop.note("applied", group, entry.command(), outcome);
                    outcomes.add(outcome);
                    observer.applied(entry.command(), outcome);
                }
                Rule.REPLICAS_AGREE.check(
                        outcome.equals(outcomes.get(applied)),
                        "%s has another outcome of command %s of group %s: %s",
                        process,
                        applied,
                        group,
                        outcome);
                applied++;
                if (entry.proposer() == this) {
                    process.after(Duration.ZERO, () -> entry.answer().complete(outcome));
                }
            }
        }

        private MessageLite apply(MessageLite command) {
            try {
                return state.apply(command.toByteString().newCodedInput());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        private void stepDown() {
            loop.note("stepped down", group, process);
            leads = false;
            cutOffAt = Integer.MAX_VALUE;
            follow();
            electAfter(Duration.ZERO);
            for (CompletableFuture<?> answer : unanswered) {
                process.after(Duration.ZERO, () -> answer.completeExceptionally(notLeader()));
            }
        }

        private RuntimeException notLeader() {
            return UNAVAILABLE.error("This server does not lead group %d.", group);
        }

        /** It fails if the member steps down first. */
        @SuppressWarnings("CollectionUndefinedEquality") // A future equals only itself, which is what is wanted.
        private <T> CompletableFuture<T> newAnswer() {
            CompletableFuture<T> answer = new CompletableFuture<>();
            unanswered.add(answer);
            Future<?> unused = answer.whenComplete((result, failure) -> unanswered.remove(answer));
            return answer;
        }

        @Override
        public <T> CompletableFuture<T> propose(MessageLite command, Parser<T> outcome) {
            if (!isLeader()) {
                return CompletableFuture.failedFuture(notLeader());
            }
            faults.tempt();
            CompletableFuture<MessageLite> answer = newAnswer();
            if (this == leader) {
                uncommitted.add(new Entry(command, this, answer));
                long proposedIn = term;
                process.after(loop.millis(0.3, 5), () -> {
                    if (this == leader && term == proposedIn) {
                        log.add(uncommitted.remove());
                        members.forEach(Member::follow);
                    }
                });
            }
            return answer.thenApply(message -> {
                try {
                    return outcome.parseFrom(message.toByteString());
                } catch (InvalidProtocolBufferException e) {
                    throw new UncheckedIOException(e);
                }
            });
        }

        @Override
        public void catchUp() {
            checkLeader();
            CompletableFuture<Boolean> proof = newAnswer();
            if (this == leader) {
                int end = log.size();
                process.after(loop.millis(0.01, 1), () -> {
                    applyUpTo(end);
                    if (applied >= end) {
                        proof.complete(true);
                    }
                });
            }
            process.join(proof);
        }

        @Override
        public int id() {
            return group;
        }

        @Override
        public long term() {
            return leads ? ledTerm : term;
        }

        @Override
        public boolean isLeader() {
            return leads && process.isAlive();
        }

        @Override
        public void checkLeader() {
            if (!isLeader()) {
                throw notLeader();
            }
        }

        @Override
        public void checkRunning() {
            if (!process.isAlive()) {
                throw notLeader();
            }
        }
    }
}
