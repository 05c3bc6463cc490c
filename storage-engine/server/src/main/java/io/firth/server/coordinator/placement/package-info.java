/** Where things are: a table's partitions and their buckets on the groups, and the groups on the servers. */
@Internal
package io.firth.server.coordinator.placement;

import io.firth.Internal;
