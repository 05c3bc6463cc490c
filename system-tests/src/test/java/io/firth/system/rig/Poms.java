package io.firth.system.rig;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** Maven projects that are not Firth's. */
public final class Poms {
    public static final String LIST_CLASS_PATH =
            "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath";

    private Poms() {}

    /** Each is {@code group:artifact:version}. */
    public static String dependingOn(List<String> coordinates) {
        return """
                <project>
                  <modelVersion>4.0.0</modelVersion>
                  <groupId>example</groupId><artifactId>example</artifactId><version>1</version>
                  <properties><maven.compiler.release>17</maven.compiler.release></properties>
                  <build><plugins>
                    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
                    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.16.0</version></plugin>
                  </plugins></build>
                  <dependencies>%s</dependencies>
                </project>
                """.formatted(coordinates.stream()
                .map(
                        one -> one.replaceFirst(
                                "(.*):(.*):(.*)",
                                "<dependency><groupId>$1</groupId><artifactId>$2</artifactId><version>$3</version></dependency>"))
                .collect(joining()));
    }
}
