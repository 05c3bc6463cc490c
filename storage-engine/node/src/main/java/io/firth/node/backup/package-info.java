/** Takes backups of a cluster, and restores them into any other. It is a client, and needs the admin grant on the cluster. */
@Internal
package io.firth.node.backup;

import io.firth.Internal;
