/** What the coordinator's features share: the Raft log that changes their state, the lock on that state, and its ids. */
@Internal
package io.firth.server.metalog;

import io.firth.Internal;
