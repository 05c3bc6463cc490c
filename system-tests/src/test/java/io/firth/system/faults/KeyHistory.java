package io.firth.system.faults;

import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Sets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What clients did with one key, and whether that is linearizable: whether each call could have taken effect at one instant between
 * its start and its end. No two writes may have the same value. Thread-safe.
 */
final class KeyHistory {
    /** The value of a key that has no row, as at first. */
    static final long ABSENT = 0;

    /** The end of a write that got no answer. It may take effect at any later time, or never. */
    static final long UNKNOWN = Long.MAX_VALUE;

    private static final long NOTHING = -1;

    /** A lookup only finds, a blind write only leaves, and a conditional write does both. A write that was refused is no call. */
    record Call(long began, long ended, long found, long left) {
        static Call lookup(long began, long ended, long found) {
            return new Call(began, ended, found, NOTHING);
        }

        static Call write(long began, long ended, long value) {
            return new Call(began, ended, NOTHING, value);
        }
    }

    private record Event(long time, boolean isEnd, Call call) {}

    /** One way that things may stand: the key's value, and the calls that have taken effect and not yet ended. */
    private record State(long value, Set<Call> early) {}

    private final Set<Call> calls = new HashSet<>();

    synchronized void add(Call call) {
        calls.add(call);
    }

    synchronized int size() {
        return calls.size();
    }

    synchronized long unknownOutcomes() {
        return calls.stream().filter(call -> call.ended() == UNKNOWN).count();
    }

    /** Goes through time with every state that is still possible. Those are few, since few calls are open at once. */
    synchronized Optional<String> violation() {
        Set<State> states = Set.of(new State(ABSENT, Set.of()));
        Set<Call> open = new HashSet<>();
        for (Event event : events()) {
            if (!event.isEnd()) {
                open.add(event.call());
                continue;
            }
            Set<State> next = end(event.call(), states, open);
            open.remove(event.call());
            if (next.isEmpty()) {
                return Optional.of("No order explains %s. The value was one of %s, and beside it ran %s."
                        .formatted(
                                event.call(),
                                states.stream()
                                        .map(State::value)
                                        .distinct()
                                        .sorted()
                                        .toList(),
                                open));
            }
            states = next;
        }
        return Optional.empty();
    }

    /** An unanswered write has ended by the time that its value is first seen. One that nobody saw explains nothing, and is left out. */
    private List<Event> events() {
        Map<Long, Call> unanswered =
                calls.stream().filter(call -> call.ended() == UNKNOWN).collect(toMap(Call::left, call -> call));
        List<Event> events = new ArrayList<>();
        for (Call answered : calls.stream()
                .filter(call -> call.ended() != UNKNOWN)
                .sorted(Comparator.comparingLong(Call::ended))
                .toList()) {
            for (Call call = answered; call != null; call = unanswered.remove(call.found())) {
                events.add(new Event(call.began(), false, call));
                events.add(new Event(Math.max(call.began(), answered.ended()), true, call));
            }
        }
        events.sort(Comparator.comparingLong(Event::time).thenComparing(Event::isEnd));
        return events;
    }

    /** The states in which the call has taken effect, after any of the other open ones. */
    private static Set<State> end(Call ending, Set<State> states, Set<Call> open) {
        Set<State> after = new HashSet<>();
        Set<State> reached = new HashSet<>(states);
        Deque<State> queue = new ArrayDeque<>(states);
        while (!queue.isEmpty()) {
            State state = queue.remove();
            if (state.early().contains(ending)) {
                after.add(new State(state.value(), Set.copyOf(Sets.difference(state.early(), Set.of(ending)))));
                continue;
            }
            for (Call call : Sets.difference(open, state.early())) {
                if (call.found() == NOTHING || call.found() == state.value()) {
                    State next = new State(
                            call.left() == NOTHING ? state.value() : call.left(),
                            Set.copyOf(Sets.union(state.early(), Set.of(call))));
                    if (reached.add(next)) {
                        queue.add(next);
                    }
                }
            }
        }
        return after;
    }
}
