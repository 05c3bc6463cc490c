/** What the coordinator knows of tiering: who does it for each table, and up to which seams the lake has the log. */
@Internal
package io.firth.server.coordinator.tiering;

import io.firth.Internal;
