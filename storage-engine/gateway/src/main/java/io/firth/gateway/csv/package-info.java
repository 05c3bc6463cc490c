/** Reads CSV as people save it, and asks where it would have to guess. */
@Internal
package io.firth.gateway.csv;

import io.firth.Internal;
