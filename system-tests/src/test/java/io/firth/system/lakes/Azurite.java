package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.azure.storage.StorageCredentialsAccountAndKey;
import com.microsoft.azure.storage.blob.CloudBlobClient;
import com.microsoft.azure.storage.blob.CloudBlobContainer;
import com.microsoft.azure.storage.blob.ListBlobItem;
import com.microsoft.azure.storage.blob.SharedAccessBlobPolicy;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.testing.FreePorts;
import java.net.URI;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Date;
import java.util.List;
import java.util.Map;

/**
 * Azure's storage emulator on loopback, with one container and a key of its own. Hadoop's emulator mode has a fixed port and
 * needs no credentials, so clients address it like a real account instead, and reach it as their HTTP proxy.
 */
final class Azurite implements AutoCloseable {
    static final String ACCOUNT = "firth.blob.localhost";
    static final String ROOT = "wasb://lake@" + ACCOUNT;
    static final String KEY_SETTING = "fs.azure.account.key." + ACCOUNT;
    static final String SAS_SETTING = "fs.azure.sas.lake." + ACCOUNT;

    private static final Path PROGRAM = Checkout.HOME.resolve("target/azurite/node_modules/.bin/azurite-blob");

    private final String key = newKey();
    private final int port = FreePorts.next();
    private final Map<String, String> proxy =
            Map.of("http.proxyHost", "127.0.0.1", "http.proxyPort", String.valueOf(port));
    private final Child child;
    private CloudBlobContainer container;

    Azurite(Path folder) throws Exception {
        assertThat(PROGRAM).as("Azurite, which .ci/full installs").isExecutable();
        child = new Child(
                folder,
                Map.of("AZURITE_ACCOUNTS", "firth:" + key),
                List.of(
                        PROGRAM,
                        "--blobHost",
                        "127.0.0.1",
                        "--blobPort",
                        port,
                        "--inMemoryPersistence",
                        "--silent",
                        "--skipApiVersionCheck",
                        "--disableTelemetry"));
    }

    static String newKey() {
        byte[] bytes = new byte[64];
        new SecureRandom().nextBytes(bytes);
        return Base64.getEncoder().encodeToString(bytes);
    }

    /** Returns once this JVM can use the container. */
    void awaitStart() throws Exception {
        child.awaitThat(() -> child.out().contains("successfully listens"));
        proxy.forEach(System::setProperty);
        container = new CloudBlobClient(
                        URI.create("http://" + ACCOUNT), new StorageCredentialsAccountAndKey("firth", key))
                .getContainerReference("lake");
        container.create();
    }

    String key() {
        return key;
    }

    int port() {
        return port;
    }

    /** What lets another JVM reach it. */
    List<String> javaOptions() {
        return proxy.entrySet().stream().map(property -> "-D" + property).toList();
    }

    /** A shared access signature that may read and list. */
    @SuppressWarnings("JavaUtilDate")
    String readOnlySignature() throws Exception {
        SharedAccessBlobPolicy policy = new SharedAccessBlobPolicy();
        policy.setPermissionsFromString("rl");
        policy.setSharedAccessExpiryTime(Date.from(Instant.now().plus(Duration.ofDays(1))));
        return container.generateSharedAccessSignature(policy, null);
    }

    /** The blobs under a location, as Azure's own client lists them. */
    List<String> blobs(String location) {
        List<String> names = new ArrayList<>();
        for (ListBlobItem blob : container.listBlobs(location.substring(ROOT.length() + 1) + "/", true)) {
            names.add(blob.getUri().getPath());
        }
        return names;
    }

    @Override
    public void close() {
        proxy.keySet().forEach(System::clearProperty);
        child.close();
    }
}
