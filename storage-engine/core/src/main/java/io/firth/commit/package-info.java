/** What clients and servers must agree on about a commit. */
@Internal
package io.firth.commit;

import io.firth.Internal;
