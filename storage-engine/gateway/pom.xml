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
  <artifactId>firth-gateway</artifactId>
  <description>REST, Arrow Flight, messaging over gRPC, and the web console</description>

  <dependencies>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-server</artifactId>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-api</artifactId>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-json</artifactId>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
    <dependency>
      <groupId>org.eclipse.jetty</groupId>
      <artifactId>jetty-server</artifactId>
      <version>${jetty.version}</version>
    </dependency>
    <dependency>
      <groupId>de.siegmar</groupId>
      <artifactId>fastcsv</artifactId>
      <version>4.2.0</version>
    </dependency>
    <dependency>
      <!-- Only for its service and messages, which are served by Firth's own gRPC and Netty. -->
      <groupId>org.apache.arrow</groupId>
      <artifactId>flight-core</artifactId>
      <version>${arrow.version}</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-testkit</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
