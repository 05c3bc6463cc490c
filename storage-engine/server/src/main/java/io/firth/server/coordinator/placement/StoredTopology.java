package io.firth.server.coordinator.placement;

import static io.firth.ErrorCode.UNAVAILABLE;

import io.firth.proto.CoordinatorState;
import io.firth.proto.Topology;

/** The cluster's topology as the coordinator has it, from where it spreads to every server. */
public final class StoredTopology {
    private Topology topology;

    public StoredTopology(CoordinatorState saved) {
        topology = saved.getTopology();
    }

    public void saveTo(CoordinatorState.Builder state) {
        state.setTopology(topology);
    }

    /** Its version is 0 until the first is stored. */
    public Topology get() {
        return topology;
    }

    public Topology decideSet(Topology next) {
        // Version 1 is what the founders start from, and is never stored.
        if (next.getVersion() != Math.max(1, topology.getVersion()) + 1) {
            throw UNAVAILABLE.error("The topology has changed meanwhile.");
        }
        return next;
    }

    public void apply(Topology next) {
        topology = next;
    }
}
