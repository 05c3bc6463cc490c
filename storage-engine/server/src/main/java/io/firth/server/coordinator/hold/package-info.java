/** Holds, which keep a table's log and lake snapshots from expiring, and leases, the holds that readers take by name. */
@Internal
package io.firth.server.coordinator.hold;

import io.firth.Internal;
