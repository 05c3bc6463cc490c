package io.firth.lake.plan;

import io.firth.client.read.Cut;
import io.firth.proto.FrozenTable;

/** The moment at which a table is read. */
public sealed interface Version {
    Version NOW = new Now();

    /** When the scan is planned. */
    record Now() implements Version {}

    /** At a moment that other scans share. The scan's lease has held everything since before it was taken. */
    record AtMoment(Cut cut) implements Version {}

    /** Commits count from their decision, and direct writes from their arrival. */
    record AtTime(long millis) implements Version {}

    /** Right after a commit, or after none for number 0. Direct writes count up to its decision. */
    record AtCommit(long number, long decidedAt) implements Version {}

    /** When a named lease was taken. */
    record AtLease(String name) implements Version {}

    /** At a cut that its caller holds. */
    record AtCut(FrozenTable cut) implements Version {}
}
