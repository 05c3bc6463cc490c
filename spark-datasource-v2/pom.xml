<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.firth</groupId>
    <artifactId>firth-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../pom.xml</relativePath>
  </parent>
  <artifactId>firth-spark-datasource</artifactId>
  <description>Firth's tables in Spark: the catalog interfaces, batch scans and writes</description>

  <dependencies>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-api</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <scope>provided</scope>
    </dependency>
    <!-- Named here, or Delta's runtime scope for it would win over Spark's. -->
    <dependency>
      <groupId>org.scala-lang</groupId>
      <artifactId>scala-library</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-node</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-testkit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <!-- For BoundaryWeaver, which runs only in the build. -->
      <groupId>net.bytebuddy</groupId>
      <artifactId>byte-buddy</artifactId>
      <version>${byte-buddy.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <!-- The fixtures of all Spark modules, and a workload that the fault harness submits too. -->
        <artifactId>maven-jar-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>test-jar</goal>
            </goals>
            <configuration>
              <includes>
                <include>io/firth/spark/races/**</include>
                <include>io/firth/spark/testing/**</include>
                <include>*.properties</include>
              </includes>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
