/** Rows in, as one commit, whichever protocol brings them. */
@Internal
package io.firth.gateway.write;

import io.firth.Internal;
