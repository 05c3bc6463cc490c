/** Turns, which keep statements that overlap apart while they are checked and published. */
@Internal
package io.firth.server.coordinator.turn;

import io.firth.Internal;
