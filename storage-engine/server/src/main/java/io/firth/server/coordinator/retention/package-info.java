/** Expires what is past its time: logs, up to their floors, and time partitions. */
@Internal
package io.firth.server.coordinator.retention;

import io.firth.Internal;
