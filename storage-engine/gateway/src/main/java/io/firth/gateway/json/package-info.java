/** Filters, requests and answers as JSON. */
@Internal
package io.firth.gateway.json;

import io.firth.Internal;
