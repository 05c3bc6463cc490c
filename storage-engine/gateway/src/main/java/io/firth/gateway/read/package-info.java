/** Records out, a page at a time, from a tail or a subscription, whichever protocol asks. */
@Internal
package io.firth.gateway.read;

import io.firth.Internal;
