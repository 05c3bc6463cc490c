/** What sources and sinks both work with: the claimed connector, and the way to the other database. */
@Internal
package io.firth.connect.job;

import io.firth.Internal;
