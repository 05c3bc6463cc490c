/** The REST API: its routes, and the OpenAPI document that describes them. */
@Internal
package io.firth.gateway.rest;

import io.firth.Internal;
