package io.firth.server.coordinator;

import io.firth.server.coordinator.placement.TopologyController;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * What a server brings to its time as the coordinator.
 *
 * @param formerFolders where this server's data folder has been, and cannot be reached any more
 * @param housekeeping the pause between two rounds of retention and cleaning up
 */
public record CoordinatorSettings(
        TopologyController.Settings topology, List<Path> formerFolders, Duration housekeeping, Duration longestTurn) {}
