/** Rows and records as JSON text, in the one form that the gateway, the connectors and the command line share. */
@Internal
package io.firth.json;

import io.firth.Internal;
