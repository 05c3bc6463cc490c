/** Makes a cluster of one out of a stopped server's folder, whatever has become of the other servers. */
@Internal
package io.firth.server.recovery;

import io.firth.Internal;
