package io.firth.lake.tiering;

import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.FileSystems;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;

/** Comes before whatever changes a lake, and fails if the cluster has been replaced by a recovered one. */
final class LakeClaim {
    private LakeClaim() {}

    static void renew(Cluster cluster, String location, Configuration hadoop) {
        try {
            FileSystems.epochMarks(hadoop, location).claim(cluster.view().getEpoch());
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }
}
