package io.firth.lake.format;

import com.google.common.collect.ImmutableMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;

/** What Firth sets for Hadoop's S3 file system. */
final class S3Settings {
    /** Each takes the place of Hadoop's default, but not of what the user has set. */
    private static final ImmutableMap<String, String> DEFAULTS = ImmutableMap.of(
            "fs.s3a.aws.credentials.provider",
            "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider,org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider,software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider",
            // A file goes up in several parts at once, while it is being written.
            "fs.s3a.multipart.size",
            "8M",
            // Each name is new or is written by a conditional put, so looking first would only cost requests.
            "fs.s3a.create.performance",
            "true",
            // A round that fails is tried again anyway, and meanwhile holds a thread that other tables need.
            "fs.s3a.retry.limit",
            "3",
            "fs.s3a.attempts.maximum",
            "3");

    private static final String INTERCEPTORS = "fs.s3a.audit.execution.interceptors";

    private S3Settings() {}

    static void addTo(Configuration hadoop) {
        DEFAULTS.forEach((name, value) -> {
            String[] sources = hadoop.getPropertySources(name);
            if (sources == null || Arrays.equals(sources, new String[] {"core-default.xml"})) {
                hadoop.set(name, value);
            }
        });
        Optional.ofNullable(System.getenv("AWS_REGION"))
                .ifPresent(region -> hadoop.setIfUnset("fs.s3a.endpoint.region", region));
        hadoop.setBoolean("fs.s3a.audit.enabled", true);
        // Or it would look for the interceptor beside its own jar, which in Spark may not see Firth's.
        hadoop.setBoolean("fs.s3a.classloader.isolation", false);
        List<String> interceptors = new ArrayList<>(hadoop.getTrimmedStringCollection(INTERCEPTORS));
        // By name, since the class cannot be loaded without the SDK.
        interceptors.add("io.firth.lake.format.S3Requests");
        hadoop.set(INTERCEPTORS, String.join(",", interceptors));
    }
}
