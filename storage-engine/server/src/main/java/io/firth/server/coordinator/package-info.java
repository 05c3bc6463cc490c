/**
 * Puts the coordinator together from its features, each of which is a package with its own state.
 *
 * <p>A command takes two steps. A feature's {@code decide} methods may refuse, and change nothing. What they return is
 * then applied, which never refuses. Neither step touches a clock, a thread or a socket: that is left to the classes
 * that work for the leader, through a {@code MetadataLog}.
 *
 * <p>A new feature is made and saved in {@code Metadata}, and gets its commands in {@code CommandRouter} and its grants
 * in {@code ChangeRights}. It keeps what it knows of each table in a {@code PerTable}, follows the catalog as a
 * {@code TableListener}, and objects to changes there as a {@code TableGuard}.
 */
@Internal
package io.firth.server.coordinator;

import io.firth.Internal;
