/** The web console. Its pages are among the resources, and call the REST API. */
@Internal
package io.firth.gateway.console;

import io.firth.Internal;
