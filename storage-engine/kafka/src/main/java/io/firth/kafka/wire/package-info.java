/** Connections, logins, and the calls that are offered. */
@Internal
package io.firth.kafka.wire;

import io.firth.Internal;
