/** Where the coordinator and the groups get their threads and their timeouts from. */
@Internal
package io.firth.server.scheduling;

import io.firth.Internal;
