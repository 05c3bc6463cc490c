package io.firth.server.coordinator.connector;

import io.firth.proto.ConnectorState;

/** A change to a connector that has been decided. */
public sealed interface ConnectorEvent {
    /** The connector's epoch afterwards, or 0 if it has none. */
    default long epoch() {
        return 0;
    }

    record Created(ConnectorState state) implements ConnectorEvent {}

    record Deleted(String uid) implements ConnectorEvent {}

    /** {@code forgotten} says which of its properties go. */
    record Updated(ConnectorState state, Forgotten forgotten) implements ConnectorEvent {
        @Override
        public long epoch() {
            return state.getEpoch();
        }
    }

    enum Forgotten {
        NOTHING,
        /** A new claim numbers its commits from 1. */
        SAVES,
        /** A new copy starts from no position. */
        EVERYTHING
    }
}
