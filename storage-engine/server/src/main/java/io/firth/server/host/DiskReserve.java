package io.firth.server.host;

import static io.firth.ErrorCode.DISK_FULL;

import io.firth.proto.ServerReport;
import java.nio.file.Path;

/** Keeps some of the disk free, so that commits can still be published and logs trimmed when it fills up. */
public final class DiskReserve {
    private static final long WORKING_BYTES = 32 << 20;

    private final Path folder;
    private final long reserve;

    public DiskReserve(Path folder, long reserve) {
        this.folder = folder;
        this.reserve = reserve;
    }

    boolean isLow() {
        return !hasFree(reserve);
    }

    /** Whether there is room to run a replica, which is what the reserve is for: only a running one can drop a table. */
    boolean hasWorkingRoom() {
        return hasFree(Math.min(reserve, WORKING_BYTES));
    }

    boolean hasFree(long bytes) {
        return folder.toFile().getUsableSpace() >= bytes;
    }

    ServerReport.Builder report() {
        long free = folder.toFile().getUsableSpace();
        return ServerReport.newBuilder()
                .setDiskFree(free)
                .setDiskSize(Math.max(1, folder.toFile().getTotalSpace()))
                .setDiskLow(free < reserve);
    }

    void check() {
        long free = folder.toFile().getUsableSpace();
        if (free < reserve) {
            throw DISK_FULL.error(
                    "The disk of %s has %,d MiB free, below the reserve of %,d MiB. Free some space, or shorten table.log.ttl.",
                    folder, free >> 20, reserve >> 20);
        }
    }
}
