/** The functions that a column can be aggregated by, and the bitmaps that two of them unite. */
@Internal
package io.firth.aggregate;

import io.firth.Internal;
