package org.eclipse.jetty.util.log;

import java.util.Properties;

/**
 * The one method of Jetty 9 that hadoop-azure calls and Jetty 12 lacks. Its {@code wasb} file system calls it when it loads, to turn
 * off a log line of Jetty 9, and could not load beside the gateway without it.
 */
public final class Log {
    private Log() {}

    public static Properties getProperties() {
        return new Properties();
    }
}
