/**
 * Subscriptions. What each has acknowledged is part of the coordinator's replicated state, and who has which records
 * lives in the memory of its leader. It reaches tables only through {@code SubscribedTables}.
 */
@Internal
package io.firth.server.subscription;

import io.firth.Internal;
