/** Moving buckets from group to group. */
@Internal
package io.firth.server.coordinator.move;

import io.firth.Internal;
