package io.firth.system.faults;

import com.google.common.base.Ascii;
import com.google.common.base.Joiner;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.FormatMethod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The figures of a run, which it prints as the tables of docs/internals/reliability.md. */
final class FaultReport {
    private final long began = System.nanoTime();
    private final Map<Fault, List<Duration>> stalls = new EnumMap<>(Fault.class);
    private final Map<String, Long> counts = new LinkedHashMap<>();

    void survived(Fault fault, Duration stall) {
        stalls.computeIfAbsent(fault, first -> new ArrayList<>()).add(stall);
    }

    void count(String what, long more) {
        counts.merge(what, more, Long::sum);
    }

    void print(List<Rebalancing.Run> rebalances) {
        line(
                "%n%d faults in %.1f minutes.",
                stalls.values().stream().mapToInt(List::size).sum(), (System.nanoTime() - began) / 60e9);
        line("%n| fault | how often it came | median stall | longest stall |%n|---|---|---|---|");
        stalls.forEach((fault, times) -> {
            List<Duration> sorted = times.stream().sorted().toList();
            line(
                    "| %s | %d | %.1f s | %.1f s |",
                    fault,
                    sorted.size(),
                    sorted.get(sorted.size() / 2).toMillis() / 1e3,
                    Iterables.getLast(sorted).toMillis() / 1e3);
        });
        line("%n| what was checked | how many |%n|---|---|");
        counts.forEach((what, count) -> line("| %s | %,d |", what, count));
        line("%n| rebalance before fault | moves done | faults that it met | outcome | cause |%n|---|---|---|---|---|");
        for (Rebalancing.Run run : rebalances) {
            line(
                    "| %d | %d of %d | %s | %s | %s |",
                    run.firstFault,
                    run.state.getMovesDone(),
                    run.state.getMovesCount(),
                    Joiner.on(", ").join(run.met),
                    outcome(run),
                    run.state.getError());
        }
        line("%nRebalances: %s", ImmutableMultiset.copyOf(Lists.transform(rebalances, FaultReport::outcome)));
    }

    private static String outcome(Rebalancing.Run run) {
        return Ascii.toLowerCase(run.state.getStatus().name());
    }

    @FormatMethod
    private static void line(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
