package io.firth.gateway.console;

import com.google.common.io.Resources;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import java.io.IOException;
import java.net.URL;
import org.eclipse.jetty.http.MimeTypes;

/** Serves the files that lie beside this class in the jar. */
public final class Console {
    private Console() {}

    public static void addTo(Routes routes) {
        routes.add("GET", "/", call -> file("index.html"));
        routes.add("GET", "/console/{file}", call -> {
            String name = call.place("file");
            // Nothing else in the jar, since the name may have slashes and dots.
            return name.matches("[a-z-]+\\.(js|css|svg)") ? file(name) : Routes.notFound();
        });
    }

    private static Reply file(String name) throws IOException {
        URL file = Console.class.getResource(name);
        return file == null
                ? Routes.notFound()
                : new Reply(
                        200,
                        MimeTypes.DEFAULTS.getMimeByExtension(name) + "; charset=utf-8",
                        Resources.toByteArray(file));
    }
}
