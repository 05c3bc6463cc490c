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
  <artifactId>firth-testkit</artifactId>
  <description>The one dependency that gives a module's tests every shared fixture</description>

  <dependencies>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-api</artifactId>
    </dependency>
    <dependency>
      <groupId>org.bouncycastle</groupId>
      <artifactId>bcpkix-jdk18on</artifactId>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-server</artifactId>
      <scope>runtime</scope>
    </dependency>
    <!-- These three use their own fixtures, and Maven allows no cycle, so they keep them. -->
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-core</artifactId>
      <type>test-jar</type>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-server</artifactId>
      <type>test-jar</type>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.firth</groupId>
      <artifactId>firth-lake-api</artifactId>
      <type>test-jar</type>
      <scope>runtime</scope>
    </dependency>
  </dependencies>
</project>
