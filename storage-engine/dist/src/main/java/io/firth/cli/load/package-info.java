/** The kinds of file that can be loaded into a table. */
@Internal
package io.firth.cli.load;

import io.firth.Internal;
