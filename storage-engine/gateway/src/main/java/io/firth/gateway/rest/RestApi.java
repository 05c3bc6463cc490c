package io.firth.gateway.rest;

import com.google.common.io.Resources;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.read.PagedScans;
import java.time.Clock;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/** Every route under {@code /v1}. A new one must be described in {@code openapi.json} too, which a test checks. */
public final class RestApi {
    private RestApi() {}

    public static void addTo(Routes routes, Clock clock, Supplier<Configuration> hadoop) {
        routes.add(
                "GET",
                "/openapi.json",
                call -> Reply.json(Resources.toByteArray(Resources.getResource(RestApi.class, "openapi.json"))));
        ClusterRoutes.addTo(routes, clock);
        TableRoutes.addTo(routes);
        WriteRoutes.addTo(routes);
        ReadRoutes.addTo(routes);
        LookupRoute.addTo(routes);
        new ScanRoute(new PagedScans(hadoop)).addTo(routes);
        SubscriptionRoutes.addTo(routes);
        GroupRoutes.addTo(routes);
        ConnectorRoutes.addTo(routes);
    }
}
