package io.firth.system.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.MoreFiles;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Poms;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkProcess;
import io.firth.system.rig.UnionScan;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** What a newcomer gets from the last commit: a clone, built with an empty Maven repository, and then used from outside. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class PackagingIT {
    private static final String VERSION = System.getProperty("firth.version");

    /** The application's own, all far too old for Firth. */
    private static final Map<String, String> OWN_LIBRARIES = Map.of(
            "com.google.guava:guava:14.0.1", "com/google/common/",
            "com.google.protobuf:protobuf-java:2.5.0", "com/google/protobuf/",
            "io.netty:netty-all:4.0.56.Final", "io/netty/");

    @TempDir
    static Path folder;

    private static Newcomer user;
    private static Path clone;
    private static Child.Result demo;

    @BeforeAll
    static void cloneAndBuild() throws Exception {
        user = Newcomer.in(folder);
        clone = user.home().resolve("my projects/firth");
        new Child(folder, Map.of(), List.of("git", "clone", "--depth=1", Checkout.HOME.toUri(), clone))
                .finish()
                .success();
        user.takeOver();
        demo = user.run(clone.resolve("bin/firth"), "demo");
        user.run("mvn", "-B", "-q", "-f", clone, "install", "-DskipTests", "-Dassembly.skipAssembly")
                .success();
    }

    @Test
    void theDemoRuns() {
        assertThat(demo.success()).contains("200,000 flights with a total delay of");
        assertThat(demo.err()).startsWith("Building Firth.");
    }

    @Test
    void aFolderThatIsNotTheUsersIsRefused() throws Exception {
        Path readOnly = Files.createDirectory(
                folder.resolve("read only"),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("r-xr-xr-x")));
        Child.Result result =
                user.run(clone.resolve("bin/firth"), "server", "--data", readOnly, "--listen", "127.0.0.1:0");
        assertThat(result.err())
                .contains("a folder that this user can write to")
                .hasLineCount(1);
    }

    @Test
    void projectsUseTheLibrariesBesideTheirOwnGuavaProtobufAndNetty() throws Exception {
        String client = build("firth-client", ClientProgram.class);
        String unionRead = build("firth-union-read", UnionScan.class);
        try (ServerProcess server = new ServerProcess(folder)) {
            server.start();
            assertThat(java(client, ClientProgram.class, server.address())).isEqualTo("50 after 1\n".repeat(3));
            for (String format : List.of("paimon", "iceberg", "delta")) {
                assertThat(java(unionRead, UnionScan.class, server.address(), format))
                        .isEqualTo("100,4950,149\n");
            }
        }
    }

    @Test
    void sparkFindsTheRuntimeJarByItsCoordinates() throws Exception {
        Map<String, String> settings = Map.of(
                "spark.jars.packages",
                "io.firth:firth-spark-runtime:" + VERSION,
                "spark.sql.catalog.firth",
                "io.firth.spark.FirthCatalog",
                "spark.sql.catalog.firth.path",
                folder.resolve("some data").toString());
        try (SparkProcess spark =
                new SparkProcess(folder, List.of(), settings, List.of("-Duser.home=" + user.home()))) {
            spark.sql("CREATE TABLE firth.default.t AS SELECT * FROM range(5)");
            assertThat(spark.sql("SELECT sum(id) FROM firth.default.t")).containsExactly("10");
        }
    }

    /** Makes a Maven project of one of the tests' classes, and returns its class path. */
    private static String build(String library, Class<?> program) throws Exception {
        Path project = user.home().resolve("my projects/uses " + library);
        String source = program.getName().replace('.', '/') + ".java";
        Path copy = project.resolve("src/main/java").resolve(source);
        MoreFiles.createParentDirectories(copy);
        Files.copy(Checkout.TEST_SOURCES.resolve(source), copy);
        List<String> dependencies = new ArrayList<>(OWN_LIBRARIES.keySet());
        dependencies.add("io.firth:" + library + ":" + VERSION);
        Path pom = Files.writeString(project.resolve("pom.xml"), Poms.dependingOn(dependencies));
        user.takeOver();
        Path list = project.resolve("classpath");
        user.run("mvn", "-B", "-q", "-f", pom, "compile", Poms.LIST_CLASS_PATH, "-Dmdep.outputFile=" + list)
                .success();

        String jars = Files.readString(list).strip();
        for (String prefix : OWN_LIBRARIES.values()) {
            List<String> having = new ArrayList<>();
            for (String jar : jars.split(":")) {
                try (ZipFile zip = new ZipFile(jar)) {
                    if (zip.stream()
                            .anyMatch(entry -> entry.getName().startsWith(prefix)
                                    && entry.getName().endsWith(".class"))) {
                        having.add(jar);
                    }
                }
            }
            assertThat(having).as("the jars of %s with %s", library, prefix).hasSize(1);
        }
        return project.resolve("target/classes") + ":" + jars;
    }

    private static String java(String classPath, Class<?> program, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                Checkout.java(), "--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", classPath, program.getName()));
        command.addAll(List.of(arguments));
        return new Child(folder, Map.of(), command).finish().success();
    }
}
