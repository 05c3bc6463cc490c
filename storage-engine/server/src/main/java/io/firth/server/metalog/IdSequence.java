package io.firth.server.metalog;

import io.firth.proto.CoordinatorState;

/** The one sequence that numbers tables, partitions, buckets, commits, subscriptions and connectors' claims. */
public final class IdSequence {
    private long last;

    public IdSequence(CoordinatorState saved) {
        last = saved.getLastId();
    }

    public void saveTo(CoordinatorState.Builder state) {
        state.setLastId(last);
    }

    /** The first that is free, for a decision to use. It stays free until that is applied. */
    public long next() {
        return last + 1;
    }

    /** Inclusive. */
    public void useUpTo(long id) {
        last = Math.max(last, id);
    }
}
