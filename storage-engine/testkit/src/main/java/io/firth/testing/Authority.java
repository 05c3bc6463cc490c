package io.firth.testing;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.HashMap;
import java.util.Map;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A certificate authority of a test's own, with its files in a folder. */
public final class Authority {
    private static final X500Name NAME = new X500Name("CN=test authority");

    private final Path folder;
    private final KeyPair keys = newKeys();

    public Authority(Path folder) throws Exception {
        this.folder = Files.createDirectories(folder);
        sign("ca", NAME, keys, true);
    }

    private static KeyPair newKeys() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(256);
        return generator.generateKeyPair();
    }

    public String file() {
        return folder.resolve("ca.crt").toString();
    }

    /** The three options that start with the prefix, for a certificate of 127.0.0.1 with this common name. */
    public Map<String, String> issue(String prefix, String name) throws Exception {
        if (!Files.exists(folder.resolve(name + ".crt"))) {
            sign(name, new X500Name("O=tests,CN=" + name), newKeys(), false);
        }
        return Map.of(
                prefix + "ca", file(),
                prefix + "certificate", folder.resolve(name + ".crt").toString(),
                prefix + "key", folder.resolve(name + ".key").toString());
    }

    /** For a small server that takes certificates. Its own is of "server", and "root" administers it. */
    public Map<String, String> serverOptions() throws Exception {
        Map<String, String> options = new HashMap<>(issue("tls.", "server"));
        options.putAll(Map.of(
                "security.authentication", "certificate",
                "security.admins", "root",
                "kv.memory", "32mb",
                "disk.reserve", "1mb",
                "replication.groups", "1"));
        return options;
    }

    /** For one that also takes the passwords in a file. */
    public Map<String, String> serverOptions(Path passwords) throws Exception {
        Map<String, String> options = serverOptions();
        options.putAll(Map.of("security.authentication", "either", "security.passwords", passwords.toString()));
        return options;
    }

    private void sign(String file, X500Name subject, KeyPair own, boolean authority) throws Exception {
        Instant now = Instant.now();
        byte[] certificate = new JcaX509v3CertificateBuilder(
                        NAME,
                        BigInteger.valueOf(System.nanoTime()).abs(),
                        Date.from(now.minusSeconds(60)),
                        Date.from(now.plus(Duration.ofDays(1))),
                        subject,
                        own.getPublic())
                .addExtension(Extension.basicConstraints, true, new BasicConstraints(authority))
                .addExtension(
                        Extension.subjectAlternativeName,
                        false,
                        new GeneralNames(new GeneralName(GeneralName.iPAddress, "127.0.0.1")))
                .build(new JcaContentSignerBuilder("SHA256withECDSA").build(keys.getPrivate()))
                .getEncoded();
        write(file + ".crt", "CERTIFICATE", certificate);
        write(file + ".key", "PRIVATE KEY", own.getPrivate().getEncoded());
    }

    private void write(String file, String kind, byte[] bytes) throws IOException {
        Files.writeString(
                folder.resolve(file),
                "-----BEGIN %s-----\n%s\n-----END %s-----\n"
                        .formatted(
                                kind,
                                Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(bytes),
                                kind));
    }
}
