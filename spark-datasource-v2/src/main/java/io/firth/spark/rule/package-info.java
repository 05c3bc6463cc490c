/** The rules that the extensions add to Spark's analysis of statements. */
@Internal
package io.firth.spark.rule;

import io.firth.Internal;
