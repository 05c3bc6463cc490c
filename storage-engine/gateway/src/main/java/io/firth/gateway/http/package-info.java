/** The HTTP port, on Jetty: connections, bodies, routing, health and metrics. A call that waits holds no thread. */
@Internal
package io.firth.gateway.http;

import io.firth.Internal;
