package io.firth.gateway.http;

import static io.firth.ErrorCode.PERMISSION_DENIED;

import com.google.common.net.InetAddresses;
import io.firth.server.ServerConfig;
import io.firth.spec.Option;
import io.firth.wire.Addresses;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Keeps out the requests that another site's page makes in a visitor's browser. */
public final class Origins {
    public static final Option<List<String>> HOSTS = Option.list("http.hosts")
            .doc("Further host names under which REST and the console answer when TLS is off, separated by commas.");

    private final Set<String> hosts = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    private final boolean secured;

    Origins(ServerConfig config, String advertised, boolean secured) {
        this.secured = secured;
        hosts.addAll(List.of(
                "localhost",
                config.listen().getHost(),
                Addresses.parse(advertised).getHost()));
        hosts.addAll(HOSTS.find(config.options()).orElse(List.of()));
    }

    void check(Exchange request) {
        String authority = request.header("Host").orElse("");
        // Any site can point a name of its own at this address, and its pages are then of the same origin. No
        // certificate has that name.
        if (!secured && !authority.isEmpty()) {
            String host = Addresses.parse(authority).getHost();
            if (!InetAddresses.isInetAddress(host) && !hosts.contains(host)) {
                throw PERMISSION_DENIED.error(
                        "This node is not known as '%s'. Use its address, or add the name to http.hosts.", host);
            }
        }
        boolean foreign = request.header("Origin")
                .filter(origin -> !origin.equalsIgnoreCase("https://" + authority)
                        && (secured || !origin.equalsIgnoreCase("http://" + authority)))
                .isPresent();
        boolean crossSite = request.header("Sec-Fetch-Site")
                .filter(site -> site.endsWith("-site"))
                .isPresent();
        // A link to the console is cross-site too.
        if (foreign || (crossSite && !request.method().equals("GET"))) {
            throw PERMISSION_DENIED.error("A web page of another origin may not call this node.");
        }
    }
}
