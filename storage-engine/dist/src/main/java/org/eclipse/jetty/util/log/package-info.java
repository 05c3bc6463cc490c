/** What hadoop-azure needs of Jetty 9. */
@Internal
package org.eclipse.jetty.util.log;

import io.firth.Internal;
