/**
 * A commit's way from open, to decided, to published. The leader's {@code CommitProposer} checks it with the groups,
 * {@code CommitDecisions} and {@code CommitLedger} settle it in the state machine, and {@code CommitPublisher} has the
 * groups publish it.
 */
@Internal
package io.firth.server.coordinator.commit;

import io.firth.Internal;
