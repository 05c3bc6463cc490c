package io.firth.system.rules;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.firth.system.rig.Checkout;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The classes of every module that has been built, found in the checkout so that a new module cannot be forgotten. */
final class Product {
    private static final String CLASS_FOLDER = "target/classes";

    /** Those that have source code, as paths from the checkout's root. */
    static final List<String> MODULES = findModules();

    static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(location -> !location.contains("/io/firth/proto/"))
            .importPaths(MODULES.stream()
                    .map(module -> Checkout.HOME.resolve(module).resolve(CLASS_FOLDER))
                    .toList());

    private Product() {}

    private static List<String> findModules() {
        try (Stream<Path> folders = Files.find(
                Checkout.HOME, 2, (folder, attributes) -> Files.isDirectory(folder.resolve("src/main/java")))) {
            return folders.map(folder -> Checkout.HOME.relativize(folder).toString())
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static boolean has(JavaClass type) {
        return CLASSES.contain(type.getName());
    }

    static String moduleOf(JavaClass type) {
        String file = Checkout.HOME
                .relativize(Path.of(type.getSource().orElseThrow().getUri()))
                .toString();
        return file.substring(0, file.indexOf("/" + CLASS_FOLDER));
    }
}
