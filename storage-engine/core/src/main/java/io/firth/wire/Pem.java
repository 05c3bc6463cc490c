package io.firth.wire;

import static io.firth.ErrorCode.INVALID_OPTION;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.FirthException;
import io.firth.disk.TextInput;
import io.firth.spec.Option;
import io.grpc.util.CertificateUtils;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Map;
import java.util.stream.Collectors;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;

/** Reads certificates and keys from an option, whose value is a PEM file's path or its text. */
public final class Pem {
    private static final String BEGIN = "-----BEGIN ";

    private Pem() {}

    /** It takes any text, since a refusal would print what may be a key. */
    public static Option<String> option(String name) {
        return Option.of(name, text -> text).takingAPath();
    }

    /** Whether such an option's value is the PEM text itself. */
    public static boolean isText(String value) {
        return value.contains(BEGIN);
    }

    /** Without the option, the JVM's own authorities are trusted. */
    public static X509ExtendedTrustManager trust(Option<String> authorities, Map<String, String> options) {
        try {
            KeyStore store = null;
            if (authorities.find(options).isPresent()) {
                store = emptyStore();
                for (X509Certificate authority : certificates(authorities, options)) {
                    store.setCertificateEntry("authority" + store.size(), authority);
                }
            }
            TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            factory.init(store);
            return (X509ExtendedTrustManager) factory.getTrustManagers()[0];
        } catch (GeneralSecurityException | IOException e) {
            throw FirthException.of(e);
        }
    }

    public static KeyManager keys(Option<String> certificate, Option<String> key, Map<String, String> options) {
        X509Certificate[] chain = certificates(certificate, options);
        PrivateKey secret = privateKey(key, options);
        try {
            if (!matches(secret, chain[0])) {
                throw INVALID_OPTION.error("Option '%s' is not the key of '%s'.", key.name(), certificate.name());
            }
            KeyStore store = emptyStore();
            store.setKeyEntry("own", secret, new char[0], chain);
            KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            factory.init(store, new char[0]);
            return factory.getKeyManagers()[0];
        } catch (GeneralSecurityException | IOException e) {
            throw INVALID_OPTION.causedBy(e, "Option '%s' cannot be used: %s", certificate.name(), e.getMessage());
        }
    }

    /** The holder's own first. */
    public static X509Certificate[] certificates(Option<String> option, Map<String, String> options) {
        try {
            X509Certificate[] found = CertificateUtils.getX509Certificates(open(option, options));
            if (found.length == 0) {
                throw new CertificateException("It is empty.");
            }
            return found;
        } catch (CertificateException e) {
            throw INVALID_OPTION.causedBy(e, "Option '%s' holds no certificate in PEM form.", option.name());
        }
    }

    private static PrivateKey privateKey(Option<String> option, Map<String, String> options) {
        try {
            return CertificateUtils.getPrivateKey(open(option, options));
        } catch (GeneralSecurityException | IOException | IllegalArgumentException e) {
            throw INVALID_OPTION.error(
                    "Option '%s' holds no unencrypted RSA or EC key in PKCS #8 form. 'openssl pkcs8 -topk8 -nocrypt' converts one.",
                    option.name());
        }
    }

    private static boolean matches(PrivateKey secret, X509Certificate certificate) throws GeneralSecurityException {
        if (!secret.getAlgorithm().equals(certificate.getPublicKey().getAlgorithm())) {
            return false;
        }
        Signature signature =
                Signature.getInstance(secret.getAlgorithm().equals("EC") ? "SHA256withECDSA" : "SHA256withRSA");
        signature.initSign(secret);
        byte[] signed = signature.sign();
        signature.initVerify(certificate.getPublicKey());
        try {
            return signature.verify(signed);
        } catch (SignatureException ofAnotherLength) {
            return false;
        }
    }

    private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }

    private static InputStream open(Option<String> option, Map<String, String> options) {
        String text = Secrets.resolve(option.name(), option.get(options));
        if (!isText(text)) {
            try {
                text = TextInput.read(Path.of(text));
            } catch (IOException | InvalidPathException e) {
                // A long value may be a key without its first line.
                throw INVALID_OPTION.error(
                        "Option '%s' names no readable file: %s",
                        option.name(), text.length() < 160 ? option.get(options) : "(not shown)");
            }
        }
        String tidy = text.lines()
                .map(String::strip)
                .filter(line -> !line.isEmpty())
                .collect(Collectors.joining("\n", "", "\n"));
        return new ByteArrayInputStream(tidy.getBytes(UTF_8));
    }
}
