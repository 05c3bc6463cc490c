package io.firth.node.connect;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.disk.TextInput;
import io.firth.spec.Option;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Follows a connector's reference to its password. The connector sends that to any host, so only what the operator set aside is in reach. */
record ConnectorPasswords(Map<String, String> options, Map<String, String> environment) {
    static final Option<List<String>> VARIABLES = Option.list("connector.password.variables")
            .byDefault("FIRTH_CONNECTOR_*")
            .doc(
                    "The environment variables that a connector may name as its password. A `*` at the end of a name stands for any text.");
    static final Option<String> FOLDER = Option.text("connector.password.folder")
            .takingAPath()
            .doc(
                    "The folder whose files a connector may name as its password. Without it, a connector may name no file.");

    String follow(String reference) throws IOException {
        if (reference.isEmpty()) {
            return "";
        }
        String name = reference.substring(reference.indexOf(':') + 1);
        return reference.startsWith("file:") ? read(Path.of(name)) : variable(name);
    }

    private String variable(String name) {
        if (VARIABLES.get(options).stream()
                .noneMatch(allowed -> allowed.endsWith("*")
                        ? name.startsWith(allowed.substring(0, allowed.length() - 1))
                        : name.equals(allowed))) {
            throw INVALID_ARGUMENT.error(
                    "The variable %s is not set aside for connectors. Choose among %s, or add it to every server's %s.",
                    name, VARIABLES.get(options), VARIABLES.name());
        }
        return Optional.ofNullable(environment.get(name))
                .orElseThrow(() -> INVALID_ARGUMENT.error(
                        "The password is env:%s, but the server has no such variable. Set it for every server.", name));
    }

    private String read(Path file) throws IOException {
        Optional<Path> folder = FOLDER.find(options)
                .map(given -> Path.of(given).toAbsolutePath().normalize());
        // By name first, so that the answer does not tell which files exist elsewhere.
        if (folder.isPresent() && file.normalize().startsWith(folder.get())) {
            TextInput.checkReadable(file.normalize(), "password file");
            Path real = file.normalize().toRealPath();
            if (real.startsWith(folder.get().toRealPath())) {
                return onlyLine(file, TextInput.read(real));
            }
        }
        throw INVALID_ARGUMENT.error(
                "The file %s is not set aside for connectors. Put it in the folder that every server's %s names.",
                file, FOLDER.name());
    }

    /** A space at an end could be a slip or a part of the password, and the database would say only that it is wrong. */
    private static String onlyLine(Path file, String text) {
        List<String> lines = text.lines().filter(line -> !line.isBlank()).toList();
        if (lines.size() != 1) {
            throw INVALID_ARGUMENT.error(
                    "The password file %s has %d lines of text, and must have one.", file, lines.size());
        }
        String password = lines.get(0);
        if (!password.equals(password.strip())) {
            throw INVALID_ARGUMENT.error(
                    "The password in %s begins or ends with a space. Remove that, or give such a password in a variable.",
                    file);
        }
        return password;
    }
}
