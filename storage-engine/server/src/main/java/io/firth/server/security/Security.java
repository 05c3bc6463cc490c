package io.firth.server.security;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.UNAUTHENTICATED;

import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import io.firth.FirthException;
import io.firth.proto.Grant;
import io.firth.proto.Topology;
import io.firth.server.security.SecurityOptions.Authentication;
import io.firth.wire.Credentials;
import io.firth.wire.Pem;
import io.grpc.InsecureServerCredentials;
import io.grpc.ServerCredentials;
import io.grpc.TlsServerCredentials;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedTrustManager;
import org.jspecify.annotations.Nullable;

/** A server's keys, and how it tells who is calling. Thread-safe. */
public final class Security {
    private static final String ANONYMOUS = "anonymous";

    /** {@code clients} trusts anyone whom the authorities vouch for. */
    public record Tls(KeyManager keys, X509ExtendedTrustManager clients, X509ExtendedTrustManager servers) {
        public SSLContext forClients() {
            try {
                SSLContext context = SSLContext.getInstance("TLS");
                context.init(new KeyManager[] {keys}, new TrustManager[] {clients}, null);
                return context;
            } catch (GeneralSecurityException e) {
                throw FirthException.of(e);
            }
        }
    }

    private record Index(long version, Map<String, List<Grant>> byPrincipal) {}

    private final Map<String, String> options;
    private final Authentication authentication;
    private final Optional<Tls> tls;
    private final Optional<Passwords> passwords;
    private final Set<String> admins;
    private final Set<String> servers = new HashSet<>();
    private volatile Index grants = new Index(0, Map.of());

    /** Reads the files, and refuses settings that do not go together. */
    public Security(Map<String, String> options) {
        this.options = options;
        authentication = SecurityOptions.AUTHENTICATION.get(options);
        admins = Set.copyOf(SecurityOptions.ADMINS.find(options).orElse(List.of()));
        boolean secured = Stream.of(SecurityOptions.CERTIFICATE, SecurityOptions.KEY, SecurityOptions.AUTHORITIES)
                .anyMatch(option -> option.find(options).isPresent());
        if (authentication != Authentication.NONE && !secured) {
            throw INVALID_OPTION.error("security.authentication needs tls.certificate, tls.key and tls.ca.");
        }
        if (takesPasswords() != SecurityOptions.PASSWORDS.find(options).isPresent()) {
            throw INVALID_OPTION.error(
                    "security.passwords goes with a security.authentication of 'password' or 'either', and they with it.");
        }
        if (authentication == Authentication.NONE && !admins.isEmpty()) {
            throw INVALID_OPTION.error("security.admins needs a security.authentication other than 'none'.");
        }
        tls = secured ? Optional.of(loadTls()) : Optional.empty();
        passwords = SecurityOptions.PASSWORDS.find(options).map(Path::of).map(Passwords::new);
    }

    public boolean authenticates() {
        return authentication != Authentication.NONE;
    }

    public boolean takesPasswords() {
        return authentication == Authentication.PASSWORD || authentication == Authentication.EITHER;
    }

    private Tls loadTls() {
        KeyManager keys = Pem.keys(SecurityOptions.CERTIFICATE, SecurityOptions.KEY, options);
        X509Certificate[] chain = Pem.certificates(SecurityOptions.CERTIFICATE, options);
        // Any other certificate without one would have the same principal, and so be a server's.
        servers.add(commonName(chain[0])
                .orElseThrow(() -> INVALID_OPTION.error(
                        "tls.certificate needs a common name, by which servers know each other.")));
        servers.addAll(SecurityOptions.SERVERS.find(options).orElse(List.of()));
        // Without the option, every public authority could vouch for a server.
        if (SecurityOptions.AUTHORITIES.find(options).isEmpty()) {
            throw INVALID_OPTION.error("tls.certificate needs tls.ca.");
        }
        X509ExtendedTrustManager authorities = Pem.trust(SecurityOptions.AUTHORITIES, options);
        try {
            chain[0].checkValidity();
            authorities.checkClientTrusted(chain, chain[0].getPublicKey().getAlgorithm());
        } catch (CertificateException e) {
            throw INVALID_OPTION.causedBy(
                    e,
                    "tls.certificate must be valid now, signed by tls.ca, and fit for both server and client use: %s",
                    Throwables.getRootCause(e).getMessage());
        }
        return new Tls(keys, authorities, new ServerTrust(authorities, servers));
    }

    /** The certificate's common name, or else its whole subject. */
    static String principal(X509Certificate certificate) {
        return commonName(certificate)
                .orElse(certificate.getSubjectX500Principal().getName());
    }

    private static Optional<String> commonName(X509Certificate certificate) {
        try {
            return Lists.reverse(
                            new LdapName(certificate.getSubjectX500Principal().getName()).getRdns())
                    .stream()
                    .filter(part -> part.getType().equalsIgnoreCase("CN")
                            && part.getValue() instanceof String name
                            && !name.isBlank())
                    .map(part -> (String) part.getValue())
                    .findFirst();
        } catch (InvalidNameException e) {
            return Optional.empty();
        }
    }

    public void checkMayListen(InetSocketAddress address) {
        if (authentication == Authentication.NONE
                && !address.getAddress().isLoopbackAddress()
                && !SecurityOptions.OPEN.get(options)) {
            throw INVALID_OPTION.error(
                    "Anyone who reaches %s could read and drop every table. Set security.authentication, or security.allow-unauthenticated to true.",
                    address.getHostString());
        }
    }

    public Optional<Tls> tls() {
        return tls;
    }

    public ServerCredentials serverCredentials() {
        return tls.map(given -> TlsServerCredentials.newBuilder()
                        .keyManager(given.keys())
                        .trustManager(given.clients())
                        // Who lacks one is then told so in words, which a failed handshake would not do.
                        .clientAuth(TlsServerCredentials.ClientAuth.OPTIONAL)
                        .build())
                .orElseGet(InsecureServerCredentials::create);
    }

    /** With which this server calls servers, as one of them. */
    public Map<String, String> clientOptions() {
        return tls.isEmpty()
                ? Map.of()
                : Map.of(
                        Credentials.AUTHORITIES.name(), SecurityOptions.AUTHORITIES.get(options),
                        Credentials.CERTIFICATE.name(), SecurityOptions.CERTIFICATE.get(options),
                        Credentials.KEY.name(), SecurityOptions.KEY.get(options));
    }

    public void reloadPasswords() {
        passwords.ifPresent(Passwords::reload);
    }

    /** Whether {@link #identify} would return at once. */
    public boolean identifiesAtOnce(@Nullable String authorization) {
        return authorization == null || passwords.isEmpty() || passwords.get().isChecked(authorization);
    }

    /** What is wrong with the password file, if anything is. */
    public Optional<String> problem() {
        return passwords.flatMap(Passwords::problem);
    }

    public Rights rights(Supplier<Topology> topology) {
        return authenticates()
                ? new Rights(true, admins, principal -> grantsOf(principal, topology.get()))
                : Rights.OPEN;
    }

    /** A password counts before a certificate, and never makes its user a server. */
    public Caller identify(@Nullable SSLSession session, @Nullable String authorization, Supplier<Topology> topology) {
        Rights rights = rights(topology);
        if (authorization != null && passwords.isPresent()) {
            Passwords.Login login = passwords.get().logIn(authorization);
            return new Caller(login.user(), false, rights, () -> passwords.get().checkStillValid(login));
        }
        Optional<String> holder = holder(session);
        if (tls.isEmpty() || holder.filter(servers::contains).isPresent()) {
            return new Caller(holder.orElse(ANONYMOUS), true, rights, () -> {});
        }
        if (authentication == Authentication.NONE) {
            return rights.of(holder.orElse(ANONYMOUS));
        }
        return rights.of(
                holder.filter(name -> authentication != Authentication.PASSWORD).orElseThrow(this::missingCredentials));
    }

    public Caller self(Supplier<Topology> topology) {
        return new Caller(ANONYMOUS, true, rights(topology), () -> {});
    }

    /** The principal that a server says it has identified, and is calling for. */
    public static Caller onBehalf(Caller server, String principal) {
        if (!server.isServer()) {
            throw PERMISSION_DENIED.error(
                    "'%s' is not in security.servers, so it cannot act for another.", server.name());
        }
        return server.rights().of(principal);
    }

    private FirthException missingCredentials() {
        String certificate = "client.tls.certificate and client.tls.key";
        String password = "client.user and client.password";
        return UNAUTHENTICATED.error(
                "The server needs to know who is calling. Set %s.",
                authentication == Authentication.EITHER
                        ? certificate + ", or " + password
                        : takesPasswords() ? password : certificate);
    }

    private static Optional<String> holder(@Nullable SSLSession session) {
        try {
            return session == null
                    ? Optional.empty()
                    : Optional.of(principal((X509Certificate) session.getPeerCertificates()[0]));
        } catch (SSLPeerUnverifiedException none) {
            return Optional.empty();
        }
    }

    private List<Grant> grantsOf(String principal, Topology topology) {
        Index index = grants;
        if (index.version() != topology.getVersion()) {
            index = new Index(
                    topology.getVersion(),
                    topology.getGrantsList().stream().collect(Collectors.groupingBy(Grant::getPrincipal)));
            grants = index;
        }
        return index.byPrincipal().getOrDefault(principal, List.of());
    }
}
