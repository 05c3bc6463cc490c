package io.firth.server.simulation;

import io.firth.proto.GroupOrder;
import io.firth.server.raft.ReplicatedLog;
import java.io.IOException;
import java.nio.file.Path;

/** The places where a test can plant a bug, to show that the simulation finds it. */
interface Defect {
    Defect NONE = new Defect() {};

    /** What the product is given in the place of a member of a group. */
    default ReplicatedLog around(ReplicatedLog member) {
        return member;
    }

    /** What a group is told in the place of an order from another server. */
    default GroupOrder received(GroupOrder order) {
        return order;
    }

    /** May change a replica group's new checkpoint. */
    default void checkpointed(Path folder) throws IOException {}
}
