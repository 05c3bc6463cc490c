package io.firth.spark.errors;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a method whose failures go to Spark although it implements none of Spark's types, such as one behind an iterator or a proxy.
 * {@link BoundaryWeaver} finds all other such methods by itself.
 */
@Retention(RetentionPolicy.CLASS)
@Target(ElementType.METHOD)
public @interface CalledBySpark {}
