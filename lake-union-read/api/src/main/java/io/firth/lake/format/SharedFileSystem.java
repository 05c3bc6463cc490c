package io.firth.lake.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.Hashing;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for a scheme's file system, and shares one instance among all that have the same settings. Hadoop's own cache
 * ignores settings, so the first credentials for a container would serve everyone; without a cache, every file would open
 * its own connections and threads.
 */
public final class SharedFileSystem extends FilterFileSystem {
    private static final String DIGEST = "firth.fs.digest";
    private static final String REAL_CLASS = "firth.fs.impl.";

    private record Key(String scheme, @Nullable String authority, UserGroupInformation user, String digest) {}

    /** An evicted instance is not closed, since a stream may still use it. */
    private static final Cache<Key, FileSystem> INSTANCES = CacheBuilder.newBuilder()
            .maximumSize(256)
            .expireAfterAccess(Duration.ofHours(6))
            .build();

    /** Returns a copy of the settings in which this class serves the scheme. */
    static Configuration install(Configuration given, String scheme) {
        Set<String> schemes = FileSystems.S3_SCHEMES.contains(scheme) ? FileSystems.S3_SCHEMES : Set.of(scheme);
        String implementation = given.get(classKey(schemes.iterator().next()), "");
        if (implementation.equals(SharedFileSystem.class.getName())) {
            return given;
        }
        Configuration hadoop = new Configuration(given);
        hadoop.setClassLoader(SharedFileSystem.class.getClassLoader());
        hadoop.set(DIGEST, digest(given));
        if (FileSystems.S3_SCHEMES.contains(scheme)) {
            // Here, since a library's copy of the settings no longer tells the user's from Hadoop's defaults.
            S3Settings.addTo(hadoop);
        }
        for (String each : schemes) {
            hadoop.set(REAL_CLASS + each, implementation);
            hadoop.set(classKey(each), SharedFileSystem.class.getName());
            hadoop.setBoolean(classKey(each) + ".disable.cache", true);
        }
        return hadoop;
    }

    private static String classKey(String scheme) {
        return "fs." + scheme + ".impl";
    }

    /** Leaves out Spark's settings, which change from query to query. */
    private static String digest(Configuration hadoop) {
        SortedMap<String, String> settings = new TreeMap<>();
        hadoop.forEach(setting -> settings.put(setting.getKey(), setting.getValue()));
        settings.keySet().removeIf(key -> key.startsWith("spark."));
        return Hashing.sha256().hashString(settings.toString(), UTF_8).toString();
    }

    @Override
    public void initialize(URI uri, Configuration hadoop) throws IOException {
        Key key =
                new Key(uri.getScheme(), uri.getAuthority(), UserGroupInformation.getCurrentUser(), hadoop.get(DIGEST));
        fs = INSTANCES
                .asMap()
                .computeIfAbsent(key, absent -> FileSystems.connect(uri, uninstall(hadoop, key.scheme())));
        super.initialize(uri, hadoop);
    }

    private static Configuration uninstall(Configuration installed, String scheme) {
        Configuration hadoop = new Configuration(installed);
        String implementation = installed.get(REAL_CLASS + scheme, "");

        if (implementation.isEmpty()) {
            hadoop.unset(classKey(scheme));
        } else {
            hadoop.set(classKey(scheme), implementation);
        }
        return hadoop;
    }

    @Override
    public String getScheme() {
        return getUri().getScheme();
    }

    /** Others use the same instance. */
    @Override
    public void close() {}
}
