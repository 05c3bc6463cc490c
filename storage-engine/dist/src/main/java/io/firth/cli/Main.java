package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.Spelling;
import io.firth.cli.text.Failures;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.logging.Level;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point. It exits with 0, with 1 after a failure, or with 2 after a wrong argument. */
@Command(
        name = "firth",
        description = "Streaming lakehouse storage for Apache Spark.",
        footerHeading = "%nExamples:%n",
        footer = {"  firth demo", "  firth sql --data shop", "  firth server --help"},
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = Main.Version.class)
public final class Main {
    private static final List<Class<?>> COMMANDS = List.of(
            DemoCommand.class,
            SqlCommand.class,
            ServerCommand.class,
            StatusCommand.class,
            TierCommand.class,
            TableCommand.class,
            StreamCommand.class,
            SubscriptionCommand.class,
            GroupCommand.class,
            ViewCommand.class,
            ConnectorCommand.class,
            BackupCommands.Take.class,
            BackupCommands.Bring.class,
            RebalanceCommand.class,
            RecoverCommand.class,
            GrantCommands.Give.class,
            GrantCommands.Revoke.class,
            GrantCommands.Show.class,
            QuotaCommands.Change.class,
            QuotaCommands.Show.class,
            PasswordCommand.class,
            CompletionCommand.class);
    private static final int KILLED_BY_SIGPIPE = 141;

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"firth " + Main.class.getPackage().getImplementationVersion()};
        }
    }

    private Main() {}

    static CommandLine commandLine() {
        return commandLine(COMMANDS);
    }

    private static CommandLine commandLine(List<Class<?>> commands) {
        CommandLine line = new CommandLine(new Main());
        commands.forEach(line::addSubcommand);
        return line.setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .setUsageHelpWidth(110);
    }

    private static void setUpLog() {
        Logger unused = LoggerFactory.getLogger(Main.class);
        Grpc.LOG.setLevel(Level.SEVERE);
    }

    /**
     * It warns, with a stack trace, of every client that leaves in the middle of an answer. The JDK keeps no logger
     * alive.
     */
    private static final class Grpc {
        static final java.util.logging.Logger LOG =
                java.util.logging.Logger.getLogger("io.grpc.netty.shaded.io.grpc.netty.NettyServerHandler");
    }

    public static void main(String[] arguments) {
        // Libraries name files by the default locale, and another process must find them.
        Locale.setDefault(Locale.US);
        int status = 1;
        try {
            // Setting up the log and reading every command's annotations would be a third of a server's start.
            boolean serves = arguments.length > 0 && arguments[0].equals("server");
            if (serves) {
                new Thread(Main::setUpLog, "firth-log-setup").start();
            }
            status = commandLine(serves ? List.of(ServerCommand.class) : COMMANDS)
                    .setParameterExceptionHandler((failure, given) -> misused(failure))
                    .setExecutionExceptionHandler((failure, command, parsed) -> failed(failure))
                    .execute(arguments);
        } catch (Error e) {
            failed(e);
        }
        // Also after an Error: the threads of Spark or of a node would keep the process alive.
        System.exit(status);
    }

    static Path dataFolder(Path given) {
        // An unset shell variable must not turn the current folder into a node's.
        if (given.toString().isBlank()) {
            throw INVALID_ARGUMENT.error("--data is empty. Name a folder.");
        }
        if (Files.exists(given) && !Files.isDirectory(given)) {
            throw INVALID_ARGUMENT.error("--data is %s, which is not a folder.", given);
        }
        return given.toAbsolutePath().normalize();
    }

    private static int failed(Throwable failure) {
        if (StandardOutput.readerLeft(failure)) {
            return KILLED_BY_SIGPIPE;
        }
        LoggerFactory.getLogger(Main.class).debug("The command failed.", failure);
        System.err.println("firth: " + Failures.describe(failure));
        return 1;
    }

    private static int misused(ParameterException failure) {
        CommandLine command = failure.getCommandLine();
        PrintWriter err = command.getErr();
        err.println("firth: " + Failures.describe(failure).replaceFirst("^Error: ", ""));
        if (failure instanceof UnmatchedArgumentException unknown) {
            hint(unknown).strip().lines().forEach(err::println);
        }
        err.printf("See '%s --help'.%n", command.getCommandSpec().qualifiedName());
        return 2;
    }

    /** Picocli's own suggestions need only two letters in common. */
    private static String hint(UnmatchedArgumentException unknown) {
        CommandSpec command = unknown.getCommandLine().getCommandSpec();
        String typed = unknown.getUnmatched().get(0).replaceFirst("=.*", "");
        if (!unknown.isUnknownOption()) {
            return Spelling.hint(
                    typed, command.subcommands().keySet(), name -> "'" + command.qualifiedName() + " " + name + "'");
        }
        return Spelling.hint(
                typed,
                command.options().stream()
                        .filter(option -> !option.hidden())
                        .map(OptionSpec::longestName)
                        .toList());
    }
}
