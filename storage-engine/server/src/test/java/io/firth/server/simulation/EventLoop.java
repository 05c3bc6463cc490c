package io.firth.server.simulation;

import static java.util.Comparator.comparingLong;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.protobuf.MessageLite;
import java.time.Duration;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.function.BooleanSupplier;

/**
 * The simulation's time, chance and order of events, on the caller's thread. Code that waits runs the loop from inside its wait, and so
 * goes on only once the waits that began after its own are over. To that code it is as if its thread had been slow to wake.
 */
final class EventLoop {
    private static final boolean PRINTS = Boolean.getBoolean("simulation.trace");

    /** Ends a call that must not go on. It is no {@link RuntimeException}, which the product would catch and recover from. */
    static final class Unwind extends Error {
        private static final long serialVersionUID = 1;

        Unwind() {
            super(null, null, false, false);
        }
    }

    private record Event(long at, long number, Runnable action) {}

    private final Thread thread = Thread.currentThread();
    private final Queue<Event> events =
            new PriorityQueue<>(comparingLong(Event::at).thenComparingLong(Event::number));
    private final Hasher trace = Hashing.murmur3_128().newHasher();
    private final Random random;
    private long now;
    private long scheduled;
    private int waits;
    private long deadline = Long.MAX_VALUE;
    private String awaited = "";
    private Throwable failure;

    EventLoop(long seed) {
        // Hashed, since the first numbers of neighbouring seeds are alike.
        random = new Random(Hashing.murmur3_128().hashLong(seed).asLong());
    }

    /** In nanoseconds since the start. */
    long now() {
        return now;
    }

    Random random() {
        return random;
    }

    boolean chance(double probability) {
        return random.nextDouble() < probability;
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Each order of magnitude between the bounds is as likely as any other. */
    Duration millis(double least, double most) {
        return Duration.ofNanos((long) (1e6 * least * StrictMath.pow(most / least, random.nextDouble())));
    }

    void after(Duration delay, Runnable action) {
        if (Thread.currentThread() != thread) {
            fail(new AssertionError("The product used a thread that it did not get from its Scheduler."));
        } else {
            events.add(new Event(now + delay.toNanos(), scheduled++, action));
        }
    }

    /** How many calls are waiting, one inside the other. */
    int waits() {
        return waits;
    }

    /** For a call that waits. */
    void runUntil(BooleanSupplier done) {
        waits++;
        try {
            while (failure == null && !done.getAsBoolean()) {
                runNext();
            }
        } finally {
            waits--;
        }
        if (failure != null) {
            throw new Unwind();
        }
    }

    /** For the simulation itself. It throws the first failure of any event. */
    void await(String what, Duration limit, BooleanSupplier done) {
        awaited = what;
        deadline = now + limit.toNanos();
        try {
            runUntil(done);
        } catch (Unwind failed) {
            throw new AssertionError(failure.getMessage(), failure);
        }
    }

    private void runNext() {
        Event next = events.remove();
        now = next.at();
        if (now > deadline) {
            fail(new AssertionError("Stuck: it waited in vain until " + awaited + "."));
            return;
        }
        try {
            next.action().run();
        } catch (Unwind ended) {
            // Its process has died, or the failure is known.
        } catch (RuntimeException | Error e) {
            fail(e);
        }
    }

    void fail(Throwable cause) {
        failure = failure == null ? cause : failure;
    }

    /** Adds to the trace. A detail is a message, or has a {@code toString} that is the same in every run. */
    void note(String what, Object... details) {
        trace.putLong(now).putUnencodedChars(what);
        for (Object detail : details) {
            if (detail instanceof MessageLite message) {
                trace.putBytes(message.toByteArray());
            } else {
                trace.putUnencodedChars(detail.toString());
            }
        }
        if (PRINTS) {
            System.out.printf(
                    "%11.6f %s %s%n",
                    now / 1e9, what, List.of(details).toString().replaceAll("\\s+", " "));
        }
    }

    /** A hash of all that was noted. It ends the trace. */
    String trace() {
        return trace.hash().toString();
    }
}
