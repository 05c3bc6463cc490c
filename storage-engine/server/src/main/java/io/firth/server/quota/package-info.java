/** How fast each principal may read and write. */
@Internal
package io.firth.server.quota;

import io.firth.Internal;
