package io.firth.node.access;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.reflect.ClassPath;
import io.firth.gateway.console.Console;
import io.firth.gateway.http.Routes;
import io.firth.gateway.rest.RestApi;
import io.firth.lake.format.HadoopSettings;
import io.firth.proto.AdminRequest;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorServiceGrpc;
import io.grpc.ServiceDescriptor;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.junit.jupiter.api.Test;

class WayCoverageTest {
    /** Those of every {@code .proto} file, so that a new file is noticed too. */
    private static List<ServiceDescriptor> services() throws Exception {
        List<ServiceDescriptor> services = new ArrayList<>(List.of(FlightServiceGrpc.getServiceDescriptor()));
        URL core = Change.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader alone = new URLClassLoader(new URL[] {core}, null)) {
            for (ClassPath.ClassInfo found : ClassPath.from(alone).getTopLevelClasses(Change.class.getPackageName())) {
                if (found.getName().endsWith("Grpc")) {
                    services.add((ServiceDescriptor) Class.forName(found.getName())
                            .getMethod("getServiceDescriptor")
                            .invoke(null));
                }
            }
        }
        return services;
    }

    @Test
    void everyCallChangeAndRouteHasARowThatSaysWhichGrantItNeeds() throws Exception {
        // The port answers this one before it looks for a route.
        Set<String> entries = new TreeSet<>(Set.of("GET /metrics"));
        Routes routes = new Routes();
        RestApi.addTo(routes, Clock.systemUTC(), HadoopSettings.lazily(Map.of()));
        Console.addTo(routes);
        routes.list()
                .forEach(route ->
                        entries.add(route.method() + " " + route.template().getDeclaration()));
        services().forEach(service -> service.getMethods().forEach(method -> entries.add(method.getFullMethodName())));
        // Its rows are those of the kinds of change.
        assertThat(entries.remove(CoordinatorServiceGrpc.getApplyMethod().getFullMethodName()))
                .isTrue();
        Stream.concat(
                        Stream.of(Change.KindCase.values()).map(Change.KindCase::name),
                        Stream.of(AdminRequest.KindCase.values()).map(AdminRequest.KindCase::name))
                .filter(name -> !name.equals("KIND_NOT_SET"))
                .forEach(entries::add);

        assertThat(EveryWayInTest.WAYS)
                .extracting(Way::entry)
                .as("the rows of EveryWayInTest")
                .containsAll(entries);
    }
}
