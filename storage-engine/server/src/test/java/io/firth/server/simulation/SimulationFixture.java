package io.firth.server.simulation;

import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs simulations quickly: with their files in memory where the system has that, and without a warning for each fault. */
final class SimulationFixture implements BeforeEachCallback, AfterEachCallback {
    private static final Path MEMORY = Path.of("/dev/shm");
    private static final String LOGGER = "io.firth";

    private Path folder;

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        // A container may have only 64 MiB there.
        boolean fits = Files.isWritable(MEMORY) && Files.getFileStore(MEMORY).getUsableSpace() > 1 << 30;
        folder = fits
                ? Files.createTempDirectory(MEMORY, "firth-simulation")
                : Files.createTempDirectory("firth-simulation");
        Configurator.setLevel(LOGGER, Boolean.getBoolean("simulation.trace") ? Level.WARN : Level.ERROR);
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException {
        Configurator.setLevel(LOGGER, (Level) null);
        Disk.deleteTree(folder);
    }

    Simulation.Result run(long seed, int faults, Defect defect) throws IOException {
        return Simulation.run(seed, faults, defect, folder);
    }
}
