/** Requests and answers other than rows, as JSON. */
@Internal
package io.firth.gateway.json;

import io.firth.Internal;
