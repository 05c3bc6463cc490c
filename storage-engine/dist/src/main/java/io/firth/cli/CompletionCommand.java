package io.firth.cli;

import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(
        name = "completion",
        description = "Prints a script that makes bash or zsh complete firth's commands and options.",
        footer = "  source <(firth completion)")
final class CompletionCommand implements Callable<Integer> {
    @Override
    public Integer call() throws IOException {
        StandardOutput.writer()
                .append(AutoComplete.bash("firth", Main.commandLine()))
                .flush();
        return 0;
    }
}
