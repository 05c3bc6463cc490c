package io.firth.disk;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.io.CharStreams;
import io.firth.FirthException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Opens text in UTF-8, or in UTF-16 with a byte order mark. */
public final class TextInput {
    private TextInput() {}

    /** Refuses what cannot be read, with a message that calls the file {@code what}. */
    public static void checkReadable(Path file, String what) {
        if (!Files.exists(file)) {
            throw INVALID_ARGUMENT.error("The %s %s does not exist.", what, file);
        }
        if (Files.isDirectory(file) || !Files.isReadable(file)) {
            throw INVALID_ARGUMENT.error("The %s %s is not a file that you may read.", what, file);
        }
    }

    /** The reader skips the mark, and throws {@link CharacterCodingException} rather than guess at other encodings. */
    public static Reader open(InputStream source) {
        return new BufferedReader(new UnicodeReader(source));
    }

    /** For a small file. Marks inside it, as where two were joined, are dropped too. */
    public static String read(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return CharStreams.toString(open(in)).replace("\uFEFF", "");
        } catch (CharacterCodingException e) {
            throw wrongEncoding(file.toString());
        }
    }

    public static FirthException wrongEncoding(String name) {
        return INVALID_ARGUMENT.error(
                "%s is not UTF-8 text. Save it as UTF-8, or as UTF-16 with a byte order mark.", name);
    }
}
