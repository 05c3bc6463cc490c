package io.firth.system.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Resources;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.spi.ToolProvider;

/** Packs a class of the tests for another process. */
public final class Jars {
    private Jars() {}

    /** The class must have no nested ones. It is declared as a provider of the given services. */
    public static Path of(Path folder, Class<?> type, Class<?>... services) throws IOException {
        Path jar = folder.resolve(type.getSimpleName() + ".jar");
        String name = type.getName().replace('.', '/') + ".class";
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
            out.putNextEntry(new JarEntry(name));
            out.write(Resources.toByteArray(Resources.getResource(name)));
            for (Class<?> service : services) {
                out.putNextEntry(new JarEntry("META-INF/services/" + service.getName()));
                out.write(type.getName().getBytes(UTF_8));
            }
        }
        return jar;
    }

    /** The jar of another module's class. If that module is not packed yet, one is made of its folder. */
    public static Path holding(Path folder, Class<?> type) throws URISyntaxException {
        Path source =
                Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
        if (!Files.isDirectory(source)) {
            return source;
        }
        Path jar = folder.resolve(type.getSimpleName() + ".jar");
        ToolProvider packer = ToolProvider.findFirst("jar").orElseThrow();
        assertThat(packer.run(System.out, System.err, "cf", jar.toString(), "-C", source.toString(), "io"))
                .isZero();
        return jar;
    }
}
