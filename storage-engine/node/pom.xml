<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.firth</groupId>
    <artifactId>firth-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>firth-node</artifactId>
  <description>A whole node: the server, a tiering worker and the gateway</description>

  <dependencies>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-server</artifactId>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-tiering</artifactId>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-parquet</artifactId>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-gateway</artifactId>
    </dependency>
    <dependency>
      <groupId>com.github.luben</groupId>
      <artifactId>zstd-jni</artifactId>
    </dependency>
    <dependency>
      <groupId>io.micrometer</groupId>
      <artifactId>micrometer-registry-prometheus</artifactId>
      <version>${micrometer.version}</version>
    </dependency>
    <dependency>
      <!-- Spark and the server tarball have it. -->
      <groupId>org.apache.logging.log4j</groupId>
      <artifactId>log4j-core</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-paimon</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-iceberg</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-delta</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-testkit</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
