/** Moments: cuts of several tables that were true at one instant. */
@Internal
package io.firth.server.coordinator.moment;

import io.firth.Internal;
