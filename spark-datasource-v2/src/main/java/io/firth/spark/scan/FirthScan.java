package io.firth.spark.scan;

/** A scan whose rows a statement's commit may depend on. */
public interface FirthScan extends org.apache.spark.sql.connector.read.Scan {
    FrozenRead read();
}
