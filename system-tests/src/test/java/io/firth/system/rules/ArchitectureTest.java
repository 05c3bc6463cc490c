package io.firth.system.rules;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.Map.entry;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The slow profile runs it again, since only that builds the optional modules. */
@Tag("rules")
class ArchitectureTest {
    private static final Set<String> OPTIONAL = Set.of("lake-union-read/lance", "benchmarks");

    /** What each module may use, by the names of the folders. Maven alone would also allow whatever those use. */
    private static final Map<String, String> MAY_USE = Map.ofEntries(
            entry("core", ""),
            entry("server", "core"),
            entry("client", "core"),
            entry("api", "core client"),
            entry("tiering", "core client api"),
            entry("parquet", "core client api"),
            entry("paimon", "core client api parquet"),
            entry("iceberg", "core client api parquet"),
            entry("delta", "core client api parquet"),
            entry("lance", "core client api parquet"),
            entry("json", "core client"),
            entry("connectors", "core client api json"),
            entry("gateway", "core client server api json"),
            entry("kafka", "core client server json gateway"),
            entry("node", "core client server api tiering parquet gateway"),
            entry("spark-datasource-v2", "core client api"),
            entry("streaming-source", "core client api spark-datasource-v2"),
            entry("spark-views", "core client api spark-datasource-v2"),
            entry("spark-catalog", "core client server api tiering node spark-datasource-v2 spark-views"),
            entry("dist", "core client server api parquet json gateway node spark-views"),
            entry("testkit", "core"),
            entry("benchmarks", "core client server api"));

    private static String nameOf(String module) {
        return Path.of(module).getFileName().toString();
    }

    @Test
    void everyModuleIsSeenAndHasItsRule() {
        assertThat(Product.CLASSES.stream().map(Product::moduleOf).collect(toSet()))
                .containsAll(Product.MODULES.stream()
                        .filter(module -> !OPTIONAL.contains(module))
                        .toList());
        assertThat(MAY_USE)
                .containsOnlyKeys(
                        Product.MODULES.stream().map(ArchitectureTest::nameOf).toList());
    }

    @Test
    void aModuleUsesOnlyWhatItMay() {
        assertThat(Product.CLASSES.stream()
                        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                        .filter(use -> Product.has(use.getTargetClass()) && !isAllowed(use))
                        .map(Dependency::getDescription))
                .isEmpty();
    }

    private static boolean isAllowed(Dependency use) {
        String from = nameOf(Product.moduleOf(use.getOriginClass()));
        String to = nameOf(Product.moduleOf(use.getTargetClass()));
        return from.equals(to) || List.of(MAY_USE.get(from).split(" ")).contains(to);
    }

    @Test
    void aPackageIsInOneModule() {
        assertThat(Product.CLASSES.stream()
                        .collect(groupingBy(JavaClass::getPackageName, mapping(Product::moduleOf, toSet()))))
                .allSatisfy((name, modules) -> assertThat(modules).as(name).hasSize(1));
    }

    /** Without that step of the build, a module's errors would reach PySpark as bare Py4J errors. */
    @Test
    void theCodeThatSparkCallsTranslatesItsErrors() {
        classes()
                .that()
                .resideInAPackage("io.firth.spark..")
                .and()
                .resideOutsideOfPackage("io.firth.spark.errors")
                .and()
                .doNotHaveSimpleName("package-info")
                .and()
                .haveSimpleNameNotEndingWith("Vector")
                .should()
                .beAnnotatedWith("io.firth.spark.errors.BoundaryWeaver$Woven")
                .check(Product.CLASSES);
    }

    @Test
    void packagesHaveNoCycles() {
        slices().matching("io.(**)").should().beFreeOfCycles().check(Product.CLASSES);
        slices().matching("io.firth.gateway.(*)..").should().beFreeOfCycles().check(Product.CLASSES);
    }

    @ParameterizedTest
    @CsvSource({
        "org.apache.spark.., io.firth.spark.. io.firth.cli..",
        "scala.., io.firth.spark.. io.firth.cli..",
        "org.apache.paimon.., io.firth.lake.paimon.. io.firth.json",
        "org.apache.iceberg.., io.firth.lake.iceberg..",
        "io.delta.., io.firth.lake.delta..",
        "org.lance.., io.firth.lake.lance..",
        "org.apache.arrow.flight.., io.firth.gateway.flight..",
        "org.eclipse.jetty.., io.firth.gateway.http io.firth.gateway.console",
        "org.apache.ratis.., io.firth.server.raft..",
        "io.debezium.., io.firth.connect..",
        "org.apache.kafka.., io.firth.kafka.. io.firth.connect.."
    })
    void aLibraryStaysInItsPackages(String library, String homes) {
        noClasses()
                .that()
                .resideOutsideOfPackages(homes.split(" "))
                .and()
                .resideOutsideOfPackage("io.firth.bench..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(library)
                .check(Product.CLASSES);
    }
}
