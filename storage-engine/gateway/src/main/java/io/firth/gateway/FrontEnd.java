package io.firth.gateway;

import com.google.common.io.Closer;
import io.firth.gateway.backend.Backend;
import io.firth.server.ServerConfig;

/**
 * A protocol in a jar of its own, which a server has and the Spark runtime jar has not. It is found with {@link
 * java.util.ServiceLoader}.
 */
public interface FrontEnd {
    /** The closer gets all that is started. */
    void start(Backend backend, ServerConfig config, Closer parts);
}
