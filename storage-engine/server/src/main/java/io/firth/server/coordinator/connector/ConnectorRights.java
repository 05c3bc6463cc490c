package io.firth.server.coordinator.connector;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.proto.Grant.Right.ADMIN;
import static java.util.stream.Collectors.toSet;

import io.firth.commit.Owners;
import io.firth.proto.CommitRequest;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.ConnectorState;
import io.firth.server.security.Caller;
import io.firth.server.security.Rights;
import java.util.Optional;
import java.util.Set;

/** A connector's process has a server's rights, so it runs only while the connector's principal administers the cluster. */
public record ConnectorRights(Rights rights) {
    /** Whoever makes or resumes a connector becomes its principal. */
    public static void sign(ConnectorChange.Builder change, Caller caller) {
        change.setPrincipal(caller.principalOfJob(change.getPrincipal()));
        if (change.hasCreate()) {
            change.getCreateBuilder()
                    .setPrincipal(caller.principalOfJob(change.getCreate().getPrincipal()));
        }
    }

    private Optional<String> denial(ConnectorMeta connector) {
        return Optional.of(connector.getPrincipal())
                .filter(name -> !name.isEmpty() && !rights.of(name).may(ADMIN, "", ""))
                .map(
                        name -> "Connector '" + connector.getName() + "' runs with the rights of '" + name
                                + "', who needs the admin grant on the cluster. Give that back, or resume it to run it with your own.");
    }

    /** As failed while its principal lacks the grant. The servers stop a connector that is listed so, and claim none. */
    public ConnectorState shown(ConnectorState connector) {
        return denial(connector.getMeta())
                .map(denial ->
                        connector.toBuilder().setFailed(true).setError(denial).build())
                .orElse(connector);
    }

    /** Refuses a connector's commit as that of any stopped one, so that it goes on by itself once the grant is back. */
    public void checkCommit(CommitRequest request, ConnectorCatalog connectors) {
        Set<String> owners = request.getPropertiesList().stream()
                .map(update -> update.getProperty().getOwner())
                .collect(toSet());
        for (ConnectorState connector : connectors.all()) {
            if (owners.contains(Owners.connector(connector.getMeta()))) {
                denial(connector.getMeta()).ifPresent(denial -> {
                    throw IN_USE.error("%s", denial);
                });
            }
        }
    }
}
