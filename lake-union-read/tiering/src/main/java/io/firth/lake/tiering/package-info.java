/** Moves the log into the lake. */
@Internal
package io.firth.lake.tiering;

import io.firth.Internal;
