package io.firth.server.simulation;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** Decides when faults happen, until a run has had its number of them. */
final class Faults {
    private final EventLoop loop;
    private final int wanted;
    private final Map<Fault, Double> factors = new EnumMap<>(Fault.class);
    private final Map<Fault, Strike> strikes = new EnumMap<>(Fault.class);
    private final Multiset<Fault> counts = EnumMultiset.create(Fault.class);
    private boolean begun;

    private record Strike(double probability, BooleanSupplier action) {}

    Faults(EventLoop loop, int wanted) {
        this.loop = loop;
        this.wanted = wanted;
        // Some bugs show only while one kind is frequent, or another is absent.
        for (Fault kind : Fault.values()) {
            factors.put(kind, loop.oneOf(List.of(0.0, 0.5, 1.0, 1.0, 2.5)));
        }
    }

    void begin() {
        begun = true;
    }

    boolean areOver() {
        return counts.size() >= wanted;
    }

    boolean isDue(Fault kind, double probability) {
        return begun && !areOver() && loop.chance(probability * factors.get(kind));
    }

    void count(Fault kind) {
        loop.note("fault", kind);
        counts.add(kind);
    }

    /** As {@link #isDue}, for a fault that is sure to take effect. */
    boolean happens(Fault kind, double probability) {
        boolean due = isDue(kind, probability);
        if (due) {
            count(kind);
        }
        return due;
    }

    /** Adds a fault that has this chance at each {@link #tempt}. The action says whether it found anything to strike. */
    void add(Fault kind, double probability, BooleanSupplier action) {
        strikes.put(kind, new Strike(probability, action));
    }

    /** Called as work begins, so that faults fall into the middle of it, and not into idle time. */
    void tempt() {
        strikes.forEach((kind, strike) -> {
            if (isDue(kind, strike.probability())) {
                loop.after(loop.millis(0.01, 3), () -> {
                    if (!areOver() && strike.action().getAsBoolean()) {
                        count(kind);
                    }
                });
            }
        });
    }

    Multiset<Fault> counts() {
        return counts;
    }
}
