/** One way to look at any row, and the format of a stored row. */
@Internal
package io.firth.row;

import io.firth.Internal;
