package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.disk.TextInput;
import io.firth.server.security.PasswordHash;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "password",
        description = "Asks for a password, or reads it from standard input, and prints a line for the password file.",
        footer = "  firth password alice >> passwords")
final class PasswordCommand implements Callable<Integer> {
    @Parameters(paramLabel = "USER")
    private String user = "";

    @Override
    public Integer call() throws IOException {
        if (!user.matches("[^\\s:#\\p{Cntrl}]([^:\\p{Cntrl}]*[^\\s:\\p{Cntrl}])?")) {
            throw INVALID_ARGUMENT.error(
                    "A user's name cannot be empty, hold ':', start with '#', or have spaces around it.");
        }
        // On a terminal the launcher asks for it, which Java cannot do once the output is redirected.
        String given = new BufferedReader(TextInput.open(System.in)).readLine();
        if (given == null || given.isBlank()) {
            throw INVALID_ARGUMENT.error("The password is empty.");
        }
        // Clients drop the spaces around every option.
        StandardOutput.print(user + ":" + PasswordHash.of(given.strip()));
        return 0;
    }
}
