package io.firth.server.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The product under the simulation. {@code -Dsimulation.seeds} takes one seed or a range, such as {@code 1-50}. */
class SimulationTest {
    @RegisterExtension
    final SimulationFixture simulation = new SimulationFixture();

    private final Multiset<Fault> faults = EnumMultiset.create(Fault.class);
    private final Multiset<String> events = TreeMultiset.create();

    private void run(String defaultSeeds, int defaultFaults) throws IOException {
        String seeds = System.getProperty("simulation.seeds", defaultSeeds);
        int faultsEach = Integer.getInteger("simulation.faults", defaultFaults);
        List<String> bounds = Splitter.on('-').splitToList(seeds);
        Duration simulated = Duration.ZERO;
        List<AssertionError> failures = new ArrayList<>();
        for (long seed = Long.parseLong(bounds.get(0)); seed <= Long.parseLong(Iterables.getLast(bounds)); seed++) {
            Simulation.Result result;
            try {
                result = simulation.run(seed, faultsEach, Defect.NONE);
            } catch (AssertionError broken) {
                // Another seed may show the same bug in a shorter run.
                System.out.printf("Seed %d fails: %s%n", seed, broken.getMessage());
                failures.add(broken);
                continue;
            }
            System.out.printf("Seed %d: %s%n", seed, result);
            faults.addAll(result.faults());
            events.addAll(result.events());
            simulated = simulated.plus(result.simulated());
        }
        System.out.printf(
                "Seeds %s: %,d faults in %,d simulated seconds%n%s%n%s%n",
                seeds, faults.size(), simulated.toSeconds(), faults, events);
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
    }

    @Test
    void theInvariantsHold() throws IOException {
        run("1-3", 250);
    }

    @Test
    void aSeedGivesOneTrace() throws IOException {
        Simulation.Result first = simulation.run(4, 150, Defect.NONE);

        assertThat(simulation.run(4, 150, Defect.NONE)).isEqualTo(first);
        assertThat(simulation.run(5, 150, Defect.NONE).trace()).isNotEqualTo(first.trace());
    }

    @Test
    @Tag("soak")
    void theyHoldThroughAHundredThousandFaults() throws IOException {
        run("1-200", 500);

        assertThat(faults.elementSet()).containsExactly(Fault.values());
        assertThat(events.elementSet())
                .contains(
                        "direct write",
                        "commit of several tables",
                        "overwrite",
                        "stream epoch",
                        "conflict",
                        "statement that watched",
                        "statement that held",
                        "publication in steps",
                        "repeated publication",
                        "query",
                        "read of expired data",
                        "trim behind a seam",
                        "proposal lost",
                        "proposal applied unanswered");
    }
}
