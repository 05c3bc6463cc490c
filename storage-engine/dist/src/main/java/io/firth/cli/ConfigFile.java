package io.firth.cli;

import static io.firth.ErrorCode.INVALID_OPTION;
import static java.util.Objects.requireNonNull;

import io.firth.FirthException;
import io.firth.disk.TextInput;
import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import io.firth.wire.Pem;
import io.firth.wire.Secrets;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.Tag;

/** Reads a YAML file of options, whose names are dotted, nested, or both. */
public final class ConfigFile {
    /** An alias can make a mapping hold itself. */
    private static final int DEEPEST = 16;

    private static final Pattern HAS_SCHEME = Pattern.compile("[A-Za-z][A-Za-z0-9+.-]+:");

    private final Path file;
    private final OptionSet valid;
    private final SortedMap<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    private ConfigFile(Path file, OptionSet valid) {
        this.file = file;
        this.valid = valid;
    }

    public static SortedMap<String, String> read(Path file, OptionSet valid) throws IOException {
        TextInput.checkReadable(file, "config file");
        ConfigFile config = new ConfigFile(file, valid);
        try (InputStream in = Files.newInputStream(file)) {
            // Nodes keep each value as it was typed, where loading would make 010 a number and lose repeated keys.
            Node root = new Yaml().compose(TextInput.open(in));
            if (root != null && !root.getTag().equals(Tag.NULL)) {
                config.addAll("", root, 0);
            }
        } catch (MarkedYAMLException e) {
            // The cause quotes the line, and the problem an alias or a tag, any of which may be a secret.
            throw INVALID_OPTION.error(
                    "%s, line %d: not valid YAML: %s",
                    file,
                    e.getProblemMark().getLine() + 1,
                    e.getProblem().replaceFirst("(alias|tag handle|tag is not allowed)\\b.*", "$1"));
        } catch (YAMLException e) {
            throw e.getCause() instanceof CharacterCodingException
                    ? TextInput.wrongEncoding(file.toString())
                    : INVALID_OPTION.causedBy(e, "%s is not valid YAML in UTF-8: %s", file, e.getMessage());
        }
        return config.options;
    }

    private void addAll(String prefix, Node node, int depth) {
        if (!(node instanceof MappingNode mapping) || depth > DEEPEST) {
            throw refuse(node, "Write each option as 'name: value', with a space after the colon.");
        }
        for (NodeTuple entry : mapping.getValue()) {
            if (!(entry.getKeyNode() instanceof ScalarNode key)) {
                throw refuse(entry.getKeyNode(), "An option's name must be plain text.");
            }
            if (entry.getValueNode() instanceof MappingNode nested) {
                addAll(prefix + key.getValue() + ".", nested, depth + 1);
            } else if (!isEmptySection(prefix + key.getValue(), entry.getValueNode())) {
                add(key, prefix + key.getValue(), entry.getValueNode());
            }
        }
    }

    /** What is left when all of its options are commented out. */
    private boolean isEmptySection(String name, Node value) {
        return value.getTag().equals(Tag.NULL)
                && !valid.has(name)
                && valid.options().stream().anyMatch(option -> option.name().startsWith(name + "."));
    }

    private void add(Node key, String name, Node value) {
        try {
            Option<?> option = valid.named(name);
            if (!(value instanceof ScalarNode text) || value.getTag().equals(Tag.NULL)) {
                throw INVALID_OPTION.error("Option '%s' needs one value.", option.name());
            }
            option.parse(text.getValue());
            if (options.put(option.name(), anchored(option, text.getValue().strip())) != null) {
                throw INVALID_OPTION.error("Option '%s' is given twice.", option.name());
            }
        } catch (FirthException e) {
            throw refuse(key, String.valueOf(e.getMessage()));
        }
    }

    /** A relative path starts at the file's folder, so that the file means the same wherever a command is run. */
    private String anchored(Option<?> option, String value) {
        if (value.startsWith(Secrets.FILE)) {
            return Secrets.FILE + besideFile(option, value.substring(Secrets.FILE.length()));
        }
        return option.isPath()
                        && !Pem.isText(value)
                        && !HAS_SCHEME.matcher(value).lookingAt()
                ? besideFile(option, value)
                : value;
    }

    private String besideFile(Option<?> option, String path) {
        // No shell has seen it, and a warehouse would be made in a folder named "~".
        if (path.startsWith("~/")) {
            return System.getProperty("user.home") + path.substring(1);
        }
        try {
            // A pipe is in no folder.
            return Path.of(path).isAbsolute() || !Files.isRegularFile(file)
                    ? path
                    : requireNonNull(file.toAbsolutePath().getParent())
                            .toRealPath()
                            .resolve(path)
                            .normalize()
                            .toString();
        } catch (IOException | InvalidPathException e) {
            throw INVALID_OPTION.error("Option '%s' is not a path.", option.name());
        }
    }

    private FirthException refuse(Node node, String reason) {
        return INVALID_OPTION.error("%s, line %d: %s", file, node.getStartMark().getLine() + 1, reason);
    }
}
