package io.firth.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.TlsChannelCredentials;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;

/**
 * How a caller secures its connections and says who it is.
 *
 * @param authorization the header's value
 */
public record Credentials(ChannelCredentials transport, Optional<String> authorization) {
    public static final Option<Boolean> TLS = Option.flag("client.tls.enabled")
            .byDefault("false")
            .doc("Connects with TLS. Setting a password or any other `client.tls` option turns it on too.");
    public static final Option<String> AUTHORITIES = Pem.option("client.tls.ca")
            .doc(
                    "The certificate authorities that sign the servers' certificates, as a PEM file or its text. By default, those that the JVM trusts.");
    public static final Option<String> CERTIFICATE = Pem.option("client.tls.certificate")
            .doc("The client's certificate chain, for logging in with a certificate (mutual TLS).");
    public static final Option<String> KEY =
            Pem.option("client.tls.key").doc("The private key of `client.tls.certificate`, in PKCS #8 form.");
    public static final Option<String> USER =
            Option.text("client.user").doc("The user name, for logging in with a password.");
    public static final Option<String> PASSWORD = Option.of("client.password", text -> text)
            .doc("The password of `client.user`. It is only ever sent over TLS.");
    public static final OptionSet OPTIONS = OptionSet.of(TLS, AUTHORITIES, CERTIFICATE, KEY, USER, PASSWORD);

    public static Credentials of(Map<String, String> options) {
        if (!TLS.get(options) && !hasAny(options, AUTHORITIES, CERTIFICATE, KEY, USER, PASSWORD)) {
            return new Credentials(InsecureChannelCredentials.create(), Optional.empty());
        }
        TlsChannelCredentials.Builder tls =
                TlsChannelCredentials.newBuilder().trustManager(Pem.trust(AUTHORITIES, options));
        if (hasAny(options, CERTIFICATE, KEY)) {
            tls.keyManager(Pem.keys(CERTIFICATE, KEY, options));
        }
        Optional<String> login = hasAny(options, USER, PASSWORD)
                ? Optional.of(Secrets.resolve(USER.name(), USER.get(options)) + ":"
                        + Secrets.resolve(PASSWORD.name(), PASSWORD.get(options)))
                : Optional.empty();
        return new Credentials(
                tls.build(), login.map(text -> "Basic " + Base64.getEncoder().encodeToString(text.getBytes(UTF_8))));
    }

    private static boolean hasAny(Map<String, String> options, Option<?>... wanted) {
        return Arrays.stream(wanted).anyMatch(option -> option.find(options).isPresent());
    }

    public boolean usesTls() {
        return transport instanceof TlsChannelCredentials;
    }

    /** Without the password. */
    @Override
    public String toString() {
        return usesTls() ? "TLS" : "plain";
    }
}
