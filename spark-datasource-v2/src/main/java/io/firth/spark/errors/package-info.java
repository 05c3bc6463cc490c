/**
 * How a failure leaves Firth for Spark. Firth's code throws and catches {@code FirthException}. The build wraps every method that Spark
 * calls ({@link io.firth.spark.errors.BoundaryWeaver}), and the wrapper throws one of Spark's own classes in its place
 * ({@link io.firth.spark.errors.SparkErrors}), since PySpark knows no others.
 */
@Internal
package io.firth.spark.errors;

import io.firth.Internal;
