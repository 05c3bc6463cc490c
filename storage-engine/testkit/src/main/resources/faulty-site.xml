<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property>
    <name>fs.faulty.impl</name>
    <value>io.firth.testing.FaultyFileSystem</value>
  </property>
  <property>
    <name>fs.AbstractFileSystem.faulty.impl</name>
    <value>io.firth.testing.FaultyFileSystem$ForFileContext</value>
  </property>
</configuration>
