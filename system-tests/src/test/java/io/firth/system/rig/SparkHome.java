package io.firth.system.rig;

import com.google.common.collect.Iterables;
import io.firth.disk.Disk;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A stock Spark's folder, whose jars are links into Maven's repository. */
public record SparkHome(Path folder, String java) {
    private static final Pattern AZURE =
            Pattern.compile("(hadoop-azure|azure-|hadoop-shaded-guava|jetty-util|wildfly-openssl).*");
    private static final Pattern S3 = Pattern.compile("/(hadoop-aws|awssdk)/");
    private static final Map<String, List<Path>> FETCHED = new HashMap<>();

    public static SparkHome createIn(Path parent) throws IOException {
        return link(parent, libraries().filter(jar -> !isAzure(jar) && !isS3(jar)), Checkout.java());
    }

    /** Another release, which Maven fetches. */
    public static SparkHome of(Path parent, String artifact, String version, String java)
            throws IOException, InterruptedException {
        String coordinates = "org.apache.spark:" + artifact + ":" + version;
        if (!FETCHED.containsKey(coordinates)) {
            FETCHED.put(coordinates, fetch(parent, coordinates));
        }
        return link(parent, FETCHED.get(coordinates).stream(), java);
    }

    private static List<Path> fetch(Path parent, String coordinates) throws IOException, InterruptedException {
        Path pom = Files.writeString(parent.resolve("pom.xml"), Poms.dependingOn(List.of(coordinates)));
        Path list = parent.resolve("spark.classpath");
        new Child(
                        parent,
                        Map.of("MAVEN_OPTS", "-XX:TieredStopAtLevel=1"),
                        List.of("mvn", "-B", "-q", "-f", pom, Poms.LIST_CLASS_PATH, "-Dmdep.outputFile=" + list))
                .finish()
                .success();
        return Stream.of(Files.readString(list).strip().split(":"))
                .map(Path::of)
                .toList();
    }

    private static SparkHome link(Path parent, Stream<Path> libraries, String java) throws IOException {
        Path folder = Files.createTempDirectory(parent, "spark");
        Path jars = Files.createDirectory(folder.resolve("jars"));
        for (Path jar : libraries.toList()) {
            Files.createSymbolicLink(jars.resolve(jar.getFileName()), jar);
        }
        return new SparkHome(folder, java);
    }

    /** What this release's own scripts give the JVM. */
    private List<String> moduleOptions() throws IOException {
        Path launcher = Iterables.find(
                Disk.list(folder.resolve("jars")),
                jar -> jar.getFileName().toString().startsWith("spark-launcher"));
        try (URLClassLoader own = new URLClassLoader(new URL[] {launcher.toUri().toURL()}, null)) {
            Object options = own.loadClass("org.apache.spark.launcher.JavaModuleOptions")
                    .getMethod("defaultModuleOptions")
                    .invoke(null);
            return List.of(options.toString().split(" "));
        } catch (ReflectiveOperationException e) {
            throw new IOException(e);
        }
    }

    private static Stream<Path> libraries() throws IOException {
        return Stream.of((Checkout.classPath("shared") + ":" + Checkout.classPath("spark")).split(":"))
                .map(Path::of);
    }

    private static boolean isAzure(Path jar) {
        return AZURE.matcher(jar.getFileName().toString()).matches();
    }

    private static boolean isS3(Path jar) {
        return S3.matcher(jar.toString()).find();
    }

    /** What {@code --packages} adds for S3. It has an older SDK than {@code bin/firth}. */
    public static List<Path> s3Jars(Path parent) throws IOException, InterruptedException {
        return fetch(parent, "org.apache.hadoop:hadoop-aws:3.4.1").stream()
                .filter(SparkHome::isS3)
                .toList();
    }

    /** What {@code --packages} adds for Azure. It has an older Jetty than {@code bin/firth}. */
    public static List<Path> azureJars(Path parent) throws IOException, InterruptedException {
        return fetch(parent, "org.apache.hadoop:hadoop-azure:3.4.1").stream()
                .filter(SparkHome::isAzure)
                .toList();
    }

    /** The program is a class in Spark's {@code deploy} package. */
    public Child start(List<String> javaOptions, String program, List<?> arguments) throws IOException {
        List<Object> command = new ArrayList<>(List.of(java, "-Xmx1500m", "-cp", folder + "/jars/*"));
        command.addAll(javaOptions);
        command.addAll(moduleOptions());
        command.add("org.apache.spark.deploy." + program);
        command.addAll(arguments);
        Map<String, String> environment = Map.of(
                "SPARK_HOME",
                folder.toString(),
                "SPARK_SCALA_VERSION",
                "2.13",
                "SPARK_LOCAL_IP",
                "127.0.0.1",
                "SPARK_LOCAL_DIRS",
                folder.resolve("tmp").toString());
        return new Child(folder, environment, command);
    }
}
