package io.firth.server.coordinator;

import io.firth.server.coordinator.placement.TopologyController;
import java.time.Duration;

/**
 * What a server brings to its time as the coordinator.
 *
 * @param housekeeping the pause between two rounds of retention and cleaning up
 */
public record CoordinatorSettings(
        TopologyController.Settings topology, Duration housekeeping, Duration longestTurn, Duration dropRetention) {}
