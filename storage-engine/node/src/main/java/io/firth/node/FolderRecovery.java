package io.firth.node;

import static io.firth.ErrorCode.IO_ERROR;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import io.firth.FirthException;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.HadoopSettings;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.proto.SeamReport;
import io.firth.server.recovery.Recovery;
import io.firth.spec.EpochMarks;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/** {@code firth recover}: a {@link Recovery} of a folder, with the lakes and the remote log, which a server does not know. */
public final class FolderRecovery {
    /** Takes what the operator is told. */
    public interface Output {
        void print(String line) throws IOException;
    }

    private final Recovery recovery;
    private final Supplier<Configuration> hadoop;
    private final Output output;

    private FolderRecovery(Recovery recovery, Supplier<Configuration> hadoop, Output output) {
        this.recovery = recovery;
        this.hadoop = hadoop;
        this.output = output;
    }

    /**
     * Says what may be lost, and then recovers the folder if that is {@code confirmed}.
     *
     * @param given the server's options
     */
    public static void run(Path folder, Map<String, String> given, boolean confirmed, Output output)
            throws IOException {
        Map<String, String> options = Node.OPTIONS.check(given);
        try (Recovery recovery = Recovery.prepare(folder, options, !confirmed, Clock.systemUTC())) {
            FolderRecovery run = new FolderRecovery(
                    recovery,
                    Suppliers.memoize(() ->
                            HadoopSettings.over(HadoopSettings.lazily(Map.of()).get(), options)),
                    output);
            run.report();
            if (confirmed) {
                run.recover();
            } else {
                output.print("Nothing was changed. To recover this server, repeat the command with --yes.");
            }
        }
    }

    private void report() throws IOException {
        for (String finding : recovery.findings()) {
            output.print(finding);
        }
        for (Recovery.Table table : recovery.tables()) {
            List<String> losses = new ArrayList<>(table.losses());
            if (table.spec().hasLake()) {
                describeLake(table).ifPresent(losses::add);
            }
            output.print("");
            output.print(table.spec().path().toString());
            for (String loss : losses.isEmpty() ? List.of("Nothing is lost.") : losses) {
                output.print("  " + loss);
            }
        }
        output.print("");
    }

    private Optional<String> describeLake(Recovery.Table table) {
        TableSpec spec = table.spec();
        String location = spec.meta().getLakeLocation();
        Optional<LakeSnapshot> current;
        try {
            current = LakeFormat.openLakeOf(spec, hadoop.get()).current();
        } catch (IOException | RuntimeException e) {
            return Optional.of("Its lake at %s cannot be read, and may be ahead of this server: %s"
                    .formatted(location, FirthException.of(e).getMessage()));
        }
        SeamReport reported = requireNonNull(Iterables.getLast(table.seams(), SeamReport.getDefaultInstance()));
        if (!table.seams().isEmpty() && current.map(LakeSnapshot::id).orElse(-1L) < reported.getSnapshotId()) {
            return Optional.of(
                    "Its lake at %s is gone, or older than it was. Rows that were only there are lost unless it is put back."
                            .formatted(location));
        }
        return current.map(LakeSnapshot::seam)
                .filter(seam -> recovery.isAhead(spec.id(), seam.getEndsMap(), seam.getMarksMap()))
                .map(seam ->
                        "Its lake is ahead of this server, so tiering will stop. `%s$salvage` will have the lake's rows too."
                                .formatted(spec.path().name()));
    }

    /** The fences come first, so that no folder is recovered without an attempt at each. */
    private void recover() throws IOException {
        List<String> unfenced = new ArrayList<>();
        for (Recovery.Table table : recovery.tables()) {
            if (table.spec().hasLake()) {
                attempt(table.spec().meta().getLakeLocation(), () -> fenceLake(table), unfenced);
            }
        }
        for (EpochMarks remoteLog : recovery.remoteLogs(new HadoopRemoteFiles(hadoop))) {
            attempt(remoteLog.location(), () -> remoteLog.claim(recovery.epoch()), unfenced);
        }
        Optional<Path> kept = recovery.finish();
        if (kept.isPresent()) {
            output.print("The old files of its replicas are in %s. Delete that when you no longer want it."
                    .formatted(kept.get()));
        }
        output.print("The folder is now a cluster of one. Start its server, and let others --join with empty folders.");
        if (!unfenced.isEmpty()) {
            throw IO_ERROR.error(
                    "The old servers are not shut out of these places yet. Repeat the command with the server's --config once they can be reached. %s",
                    String.join(" ", unfenced));
        }
    }

    private void fenceLake(Recovery.Table table) throws IOException {
        String location = table.spec().meta().getLakeLocation();
        // A lake that is gone may yet be put back, and should find its place empty.
        if (table.seams().isEmpty() || FileSystems.of(hadoop.get(), location).exists(FileSystems.path(location))) {
            FileSystems.epochMarks(hadoop.get(), location).claim(recovery.epoch());
        }
    }

    private interface Fencing {
        void run() throws IOException;
    }

    private static void attempt(String location, Fencing fencing, List<String> failures) {
        try {
            fencing.run();
        } catch (IOException | RuntimeException e) {
            failures.add("%s: %s".formatted(location, FirthException.of(e).getMessage()));
        }
    }
}
