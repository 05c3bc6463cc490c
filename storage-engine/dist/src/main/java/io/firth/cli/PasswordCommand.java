package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IO_ERROR;

import io.firth.disk.TextInput;
import io.firth.server.security.PasswordFile;
import io.firth.server.security.PasswordHash;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "password",
        description = "Adds, changes or removes a user. It asks for the password, or reads it from standard input.",
        footer = {"  firth password alice --file passwords", "  firth password alice --file passwords --remove"})
final class PasswordCommand implements Callable<Integer> {
    @Parameters(paramLabel = "USER")
    private String user = "";

    @Option(
            names = "--file",
            paramLabel = "FILE",
            description = "The password file to make or change. Without it, the user's line is printed.")
    private @Nullable Path file;

    @Option(names = "--remove", description = "Removes the user from the file.")
    private boolean remove;

    @Override
    public Integer call() throws IOException {
        PasswordFile.checkName(user);
        if (file != null) {
            edit(file).problem().ifPresent(problem -> System.err.println("firth: " + problem));
        } else if (remove) {
            throw INVALID_ARGUMENT.error("--remove needs --file.");
        } else {
            StandardOutput.print(PasswordFile.line(user, askForPassword()));
        }
        return 0;
    }

    private PasswordFile edit(Path passwords) throws IOException {
        try {
            return remove ? PasswordFile.remove(passwords, user) : PasswordFile.put(passwords, user, askForPassword());
        } catch (FileSystemException e) {
            throw IO_ERROR.causedBy(
                    e,
                    "%s is unchanged. You must own it, and it must be in a folder that you may write to (%s).",
                    passwords,
                    e);
        }
    }

    private static PasswordHash askForPassword() throws IOException {
        // On a terminal the launcher asks for it, which Java cannot do once the output is redirected.
        String given = new BufferedReader(TextInput.open(System.in)).readLine();
        if (given == null || given.isBlank()) {
            throw INVALID_ARGUMENT.error("The password is empty.");
        }
        // Clients drop the spaces around every option.
        return PasswordHash.of(given.strip());
    }
}
