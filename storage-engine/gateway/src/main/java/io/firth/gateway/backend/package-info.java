/** What every protocol stands on: the connection to the node, the check of a caller's grants, and the bounds on requests. */
@Internal
package io.firth.gateway.backend;

import io.firth.Internal;
