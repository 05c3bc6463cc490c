package io.firth.server.security;

import com.google.common.base.Splitter;
import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import io.firth.wire.Pem;
import java.util.List;

/** The settings of a server's TLS and authentication. */
public final class SecurityOptions {
    public enum Authentication {
        NONE,
        CERTIFICATE,
        PASSWORD,
        EITHER
    }

    public static final Option<String> CERTIFICATE = Pem.option("tls.certificate")
            .doc(
                    "The server's certificate chain, as a PEM file or its text. Setting it turns on [TLS](../operations/security.md) for every port.");
    public static final Option<String> KEY =
            Pem.option("tls.key").doc("The private key of `tls.certificate`, in PKCS #8 form.");
    public static final Option<String> AUTHORITIES =
            Pem.option("tls.ca").doc("The certificate authorities that sign the certificates of servers and clients.");
    public static final Option<Authentication> AUTHENTICATION = Option.choice(
                    "security.authentication", Authentication.class)
            .byDefault("none")
            .doc(
                    "How clients prove who they are: `none`, `certificate`, `password` or `either`. With `none`, anyone may do anything.");
    public static final Option<String> PASSWORDS = Option.text("security.passwords")
            .takingAPath()
            .doc(
                    "The [password file](../operations/security.md#users), which `firth password` writes. A change to it takes effect within two seconds.");
    public static final Option<List<String>> ADMINS = names("security.admins")
            .doc("The users or certificate names that may do anything without a grant, separated by commas.");
    public static final Option<List<String>> SERVERS = names("security.servers")
            .doc(
                    "The common names in the certificates of the cluster's servers, separated by commas. By default, only this server's own name counts as a server's.");
    public static final Option<Boolean> OPEN = Option.flag("security.allow-unauthenticated")
            .byDefault("false")
            .doc("Lets a server listen on an address other than loopback even though its clients do not log in.");
    public static final OptionSet ALL =
            OptionSet.of(CERTIFICATE, KEY, AUTHORITIES, AUTHENTICATION, PASSWORDS, ADMINS, SERVERS, OPEN);

    private SecurityOptions() {}

    private static Option<List<String>> names(String name) {
        return Option.of(name, Splitter.on(',').trimResults().omitEmptyStrings()::splitToList);
    }
}
