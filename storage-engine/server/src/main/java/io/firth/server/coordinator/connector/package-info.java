/** The connectors, and the claims by which one server at a time runs each. */
@Internal
package io.firth.server.coordinator.connector;

import io.firth.Internal;
