package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Suppliers;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.backup.Backup;
import io.firth.node.backup.BackupFolder;
import io.firth.node.backup.Restore;
import io.firth.node.backup.TableChoice;
import io.firth.proto.BackupManifest;
import io.firth.proto.CatalogExport;
import io.firth.spec.Locations;
import io.firth.table.TablePath;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code backup} and {@code restore}. */
final class BackupCommands {
    private BackupCommands() {}

    private abstract static class OnBackups implements Callable<Integer> {
        @Option(
                names = "--tables",
                paramLabel = "DATABASE.TABLE,...",
                description = "Only these, with their subscriptions and grants. A view brings its sources.")
        private final List<String> tables = new ArrayList<>();

        @Mixin
        final Target target = new Target();

        TableChoice choice() {
            List<TablePath> named = tables.stream()
                    .flatMap(list -> List.of(list.split(",")).stream())
                    .filter(name -> !name.isBlank())
                    .map(name -> TablePath.parse(name.strip()))
                    .toList();
            // An unset shell variable must not stand for every table.
            if (named.isEmpty() && !tables.isEmpty()) {
                throw INVALID_ARGUMENT.error("--tables is empty. Name some tables, or leave it out for all.");
            }
            return new TableChoice(named);
        }

        Supplier<Configuration> hadoop() throws IOException {
            Map<String, String> options = target.allOptions();
            return Suppliers.memoize(() -> HadoopSettings.over(new Configuration(), options));
        }

        static String location(String option, String given) {
            if (given.isBlank()) {
                throw INVALID_ARGUMENT.error("%s is empty. Name a folder or a URI.", option);
            }
            return Locations.isUri(given)
                    ? Locations.withoutSecret(option, given)
                    : Path.of(given).toAbsolutePath().normalize().toString();
        }

        static OptionalInt number(String option, @Nullable Integer given) {
            if (given != null && given < 1) {
                throw INVALID_ARGUMENT.error("%s must be at least 1.", option);
            }
            return given == null ? OptionalInt.empty() : OptionalInt.of(given);
        }

        static String describe(int number, BackupManifest backup) {
            CatalogExport catalog = backup.getCatalog();
            return "Backup %d of %s: %s, %s, %s and %s"
                    .formatted(
                            number,
                            Instant.ofEpochMilli(backup.getTakenAt()).truncatedTo(ChronoUnit.SECONDS),
                            count(backup.getTablesCount(), "table"),
                            count(catalog.getSubscriptionsCount(), "subscription"),
                            count(catalog.getConnectorsCount(), "connector"),
                            count(catalog.getGrantsCount(), "grant"));
        }

        static String count(int count, String noun) {
            return "%,d %s%s".formatted(count, noun, count == 1 ? "" : "s");
        }
    }

    @Command(
            name = "backup",
            description =
                    "Copies the tables as of one moment, while they are in use. A later backup to the same place copies only what is new.",
            footer = {"  firth backup --to /mnt/backups/firth --keep 7", "  firth backup --data shop --to shop-backups"
            },
            sortOptions = false)
    static final class Take extends OnBackups {
        @Option(names = "--to", paramLabel = "URI", required = true, description = "A folder, or any Hadoop URI.")
        private String to = "";

        @Option(
                names = "--keep",
                paramLabel = "N",
                description = "Then removes all but the newest N backups. By default all stay.")
        private @Nullable Integer keep;

        @Option(names = "--full", description = "Copies everything again, and uses no file of an earlier backup.")
        private boolean full;

        @Override
        public Integer call() throws IOException {
            TableChoice choice = choice();
            OptionalInt kept = number("--keep", keep);
            Supplier<Configuration> hadoop = hadoop();
            BackupFolder folder = new BackupFolder(location("--to", to), hadoop.get());
            try (Cluster cluster = target.connectOrRun(false)) {
                Backup.Result result = new Backup(
                                cluster, folder, hadoop, table -> System.err.println("Copying " + table))
                        .take(choice, full, kept);
                System.out.println(describe(result.number(), result.manifest()) + ".");
                System.out.printf(
                        "It has %,d bytes, of which %,d were copied now.%n", result.totalBytes(), result.copiedBytes());
                if (result.removed() > 0) {
                    System.out.println("Removed " + count(result.removed(), "older backup") + ".");
                }
            }
            return 0;
        }
    }

    @Command(
            name = "restore",
            description = "Brings a backup's tables into a cluster, all at once. It replaces nothing.",
            footer = {
                "  firth restore --from /mnt/backups/firth",
                "  firth restore --from /mnt/backups/firth --backup 12 --tables sales.orders",
                "  firth restore --from /mnt/backups/firth --check"
            },
            sortOptions = false)
    static final class Bring extends OnBackups {
        @Option(
                names = "--from",
                paramLabel = "URI",
                required = true,
                description = "What 'firth backup --to' was given.")
        private String from = "";

        @Option(names = "--backup", paramLabel = "N", description = "The backup's number. By default the newest.")
        private @Nullable Integer backup;

        @Option(
                names = "--lakes",
                paramLabel = "URI",
                description = "Where the new lakes go. By default the cluster's warehouse.")
        private @Nullable String lakes;

        @Option(names = "--list", description = "Only lists the backups.")
        private boolean list;

        @Option(names = "--check", description = "Only reads the backup, and checks every file. It needs no cluster.")
        private boolean check;

        @Override
        public Integer call() throws IOException {
            TableChoice choice = choice();
            Supplier<Configuration> hadoop = hadoop();
            // It would seem to have checked or restored something.
            if (list && (check || backup != null || lakes != null || !choice.equals(TableChoice.ALL))) {
                throw INVALID_ARGUMENT.error(
                        "--list only lists the backups. Give it no --check, --backup, --tables or --lakes.");
            }
            BackupFolder folder = new BackupFolder(location("--from", from), hadoop.get());
            if (list && !folder.finished().isEmpty()) {
                for (int number : folder.finished()) {
                    System.out.println(describe(number, folder.manifest(number)) + ".");
                }
                return 0;
            }
            int number = folder.choose(number("--backup", backup));
            Restore restore = new Restore(folder, number, choice);
            if (lakes != null) {
                restore.putLakesIn(location("--lakes", lakes), hadoop.get());
            }
            String described = describe(number, restore.manifest());
            // A damaged backup must not leave a new data folder behind.
            if (check || target.isNewFolder()) {
                restore.checkFiles();
            }
            if (check) {
                System.out.println(described + ". Every file is whole.");
                return 0;
            }
            try (Cluster cluster = target.connectOrRun(true)) {
                restore.into(cluster, hadoop, table -> System.err.println("Restoring " + table));
            }
            System.out.println(described + ". It is restored.");
            if (restore.manifest().getCatalog().getConnectorsCount() > 0) {
                System.out.println(
                        "The connectors are paused. Once the originals have stopped, run 'firth connector resume NAME'.");
            }
            return 0;
        }
    }
}
